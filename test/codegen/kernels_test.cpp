// The kernels of test/kernels beside plain loops. Small whole numbers keep floating point exact.
#include "launch.h"

#include "../kernels/nbody.h"

#include <cmath>

TGT_DECLARE_KERNEL(saxpy);
TGT_DECLARE_KERNEL(stencil);
TGT_DECLARE_KERNEL(tiled_matmul);
TGT_DECLARE_KERNEL(tree_sum);
TGT_DECLARE_KERNEL(histogram);
TGT_DECLARE_KERNEL(nbody);

using namespace libtarget::test;

namespace {

std::vector<float> small_numbers(int count, int seed) {
  return table<float>(count, [&](int i) { return (i * 7 + seed) % 11 - 5; });
}

Body moved(Body self, const std::vector<Body> &bodies, const Step &step) {
  for (const Body &other : bodies) {
    const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    const float pull =
        step.seconds * other.mass / std::pow(dx * dx + dy * dy + dz * dz + step.softening, 1.5F);
    self.vx += pull * dx;
    self.vy += pull * dy;
    self.vz += pull * dz;
  }
  self.x += step.seconds * self.vx;
  self.y += step.seconds * self.vy;
  self.z += step.seconds * self.vz;
  return self;
}

} // namespace

TEST_CASE("saxpy") {
  const int n = 3001;
  for (const uint32_t size : kGroupSizes) {
    CAPTURE(size);
    auto x = small_numbers(n, 1);
    auto y = small_numbers(n + 1024, 2);
    const auto expected =
        table<float>(n + 1024, [&](int i) { return i < n ? y[i] + 3 * x[i] : y[i]; });
    launch(tgt_kernel_saxpy, tgt_grid_1d(groups_for(n, size), size), 3.0F, x, y, n);
    CHECK(y == expected);
  }
}

TEST_CASE("stencil") {
  const int n = 75;
  auto in = small_numbers(n * n, 3);
  const auto expected = table<float>(n * n, [&](int i) {
    const bool is_inner = i % n > 0 && i % n < n - 1 && i / n > 0 && i / n < n - 1;
    return is_inner ? in[i - 1] + in[i + 1] + in[i - n] + in[i + n] : -99;
  });
  for (const tgt_dim3 size : {tgt_dim3{1, 1, 1}, {7, 3, 1}, {17, 5, 1}, {64, 4, 1}, {100, 10, 1}}) {
    CAPTURE(size.x);
    std::vector<float> out(expected.size(), -99);
    launch(tgt_kernel_stencil, tgt_grid_3d({groups_for(n, size.x), groups_for(n, size.y), 1}, size),
           out, in, n);
    CHECK(out == expected);
  }
}

TEST_CASE("tiled matrix product") {
  const int n = 37;
  auto a = small_numbers(n * n, 4);
  auto b = small_numbers(n * n, 5);
  const auto expected = table<float>(n * n, [&](int i) {
    float sum = 0;
    for (int k = 0; k < n; ++k)
      sum += a[i / n * n + k] * b[k * n + i % n];
    return sum;
  });
  for (const uint32_t side : {1, 3, 8, 13, 16}) {
    CAPTURE(side);
    std::vector<float> out(expected.size());
    const uint32_t groups = groups_for(n, side);
    launch(tgt_kernel_tiled_matmul, tgt_grid_3d({groups, groups, 1}, {side, side, 1}), out, a, b,
           n);
    CHECK(out == expected);
  }
}

TEST_CASE("tree reduction") {
  const int n = 5003;
  auto values = table<float>(n, [](int i) { return i % 13; });
  for (const uint32_t size : kGroupSizes) {
    CAPTURE(size);
    std::vector<float> expected(groups_for(n, size));
    for (int i = 0; i < n; ++i)
      expected[i / size] += values[i];
    std::vector<float> sums(expected.size());
    tgt_grid grid = tgt_grid_1d(sums.size(), size);
    grid.shared_bytes = size * sizeof(float);
    launch(tgt_kernel_tree_sum, grid, sums, values, n);
    CHECK(sums == expected);
  }
}

TEST_CASE("atomic histogram") {
  const int n = 20011;
  auto bytes = table<uint8_t>(n, [](int i) { return i / 3 * (i % 97); });
  std::vector<uint32_t> expected(256);
  for (const uint8_t byte : bytes)
    ++expected[byte];
  for (const uint32_t size : kGroupSizes) {
    CAPTURE(size);
    std::vector<uint32_t> bins(256);
    launch(tgt_kernel_histogram, tgt_grid_1d(9, size), bins, bytes, n);
    CHECK(bins == expected);
  }
}

TEST_CASE("n-body step") {
  const Step step = {0.5F, 0.25F, 131};
  auto bodies = table<Body>(step.body_count, [](int i) {
    const auto t = static_cast<float>(i);
    return Body{9 * std::sin(t), 7 * std::cos(2 * t), t / 10, 1 + t / 100, 1, -2, t / 50};
  });
  for (const uint32_t size : kGroupSizes) {
    CAPTURE(size);
    std::vector<Body> next(bodies.size());
    launch(tgt_kernel_nbody, tgt_grid_1d(groups_for(step.body_count, size), size), next, bodies,
           step);
    float worst = 0;
    for (size_t i = 0; i < bodies.size(); ++i) {
      const Body expected = moved(bodies[i], bodies, step);
      for (const auto field :
           {&Body::x, &Body::y, &Body::z, &Body::mass, &Body::vx, &Body::vy, &Body::vz})
        if (const float error = std::abs(next[i].*field - expected.*field); !(error <= worst))
          worst = error;
    }
    CHECK(worst < 1e-4F);
  }
}
