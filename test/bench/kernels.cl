// kernels.c in OpenCL C, for PoCL.

kernel void triad(global float *out, global const float *a, global const float *b, int n) {
  size_t i = get_global_id(0);
  if (i < n)
    out[i] = a[i] + 3 * b[i];
}

kernel void stencil(global float *out, global const float *a, global const float *b, int n) {
  int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n];
}

kernel void tiled_matmul(global float *out, global const float *a, global const float *b, int n) {
  local float left[16][16], right[16][16];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k)
      sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[row * n + column] = sum;
}

kernel void tree_sum(global float *out, global const float *a, global const float *b, int n) {
  local float partial[256];
  int x = get_local_id(0);
  partial[x] = a[get_global_id(0)];
  for (int step = 128; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x < step)
      partial[x] += partial[x + step];
  }
  if (x == 0)
    out[get_group_id(0)] = partial[0];
}
