; The module that embeds the images: its handles, its descriptor, and who registers that.
; RUN: %tgt compile %s --kernel unmarked --emit-llvm -o %t.ll
; RUN: FileCheck %s < %t.ll --implicit-check-not=atexit --implicit-check-not=__tgt_init_all_rtls \
; RUN:   --implicit-check-not=__start_ --implicit-check-not="call void @__tgt_"
; RUN: %tgt compile %s --kernel unmarked --emit-llvm -o %t.bc
; RUN: llvm-dis %t.bc -o - | FileCheck %s

; RUN: %tgt compile %s -o %t.o
; RUN: llvm-objdump --offloading %t.o | FileCheck %s --check-prefix=IMAGES
; IMAGES:      arch x86-64{{$}}
; IMAGES-NEXT: triple x86_64-linux-gnu
; IMAGES:      arch x86-64-v3
; IMAGES:      arch x86-64-v4

; CHECK:      @tgt.parameters = private constant [2 x
; CHECK-SAME:   { i32 0, i32 8, i64 0, ptr @{{.*}} { i32 1, i32 4, i64 4, ptr @
; CHECK:      @tgt_kernel_scale = constant {{.*}} { i32 1, i32 2, ptr @tgt.parameters, ptr @[[NAME:.*]] }
; CHECK:      @tgt_kernel_unmarked = constant {{.*}} { i32 1, i32 0, ptr null, ptr @
; CHECK:      @tgt_global_calls = constant {{.*}} { i32 1, i32 4, i64 4, ptr @
; CHECK-NOT:  tgt_global_private
; CHECK:      @tgt.entries = private constant [3 x
; CHECK-SAME:   { i64 0, i16 1, i16 16384, i32 0, ptr @tgt_kernel_scale, ptr @[[NAME]], i64 0, i64 0, ptr null }
; CHECK-SAME:   ptr @tgt_global_calls, ptr @{{.*}}, i64 4, i64 0, ptr null }
; CHECK:      @tgt.descriptor = {{.*}} { i32 3, ptr @tgt.images, ptr @tgt.entries, ptr getelementptr (i8, ptr @tgt.entries, i64 168) }
; CHECK:      @llvm.global_ctors = appending global [1 x {{.*}} { i32 99, ptr @tgt.register, ptr null }]
; CHECK:      @llvm.global_dtors = appending global [1 x {{.*}} { i32 99, ptr @tgt.unregister, ptr null }]
; CHECK:      define internal void @tgt.register()
; CHECK-NEXT:   call void @__tgt_register_lib(ptr @tgt.descriptor)
; CHECK-NEXT:   ret void
; CHECK:      define internal void @tgt.unregister()
; CHECK-NEXT:   call void @__tgt_unregister_lib(ptr @tgt.descriptor)
; CHECK-NEXT:   ret void

@calls = global i32 0
@private = internal global i32 0

declare i64 @tgt_global_id(i32)

define void @scale(ptr %data, float %factor) "tgt-kernel" {
  %i = call i64 @tgt_global_id(i32 0)
  %address = getelementptr double, ptr %data, i64 %i
  %old = load double, ptr %address
  %wide = fpext float %factor to double
  %new = fmul double %old, %wide
  store double %new, ptr %address
  ret void
}

define void @unmarked() {
  atomicrmw add ptr @calls, i32 1 monotonic
  atomicrmw add ptr @private, i32 1 monotonic
  ret void
}
