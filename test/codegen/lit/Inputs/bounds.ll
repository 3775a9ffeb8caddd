define void @amd(ptr %out) "tgt-kernel" "amdgpu-flat-work-group-size"="64,256"
    "amdgpu-max-num-workgroups"="4,1,1" "amdgpu-waves-per-eu"="2,4" {
  store atomic i32 1, ptr %out monotonic, align 4
  ret void
}

define void @nvidia(ptr %out) "tgt-kernel" "nvvm.maxntid"="16,8" "nvvm.minctasm"="2" "nvvm.maxnreg"="40" {
  store atomic i32 1, ptr %out monotonic, align 4
  ret void
}

define void @exact(ptr %out) "tgt-kernel" !reqd_work_group_size !{i32 8, i32 4, i32 1} {
  store atomic i32 1, ptr %out monotonic, align 4
  ret void
}
