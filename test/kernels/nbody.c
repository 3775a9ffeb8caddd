#include "nbody.h"

#include <libtarget/device.h>

#include <math.h>

/// Moves each body one step under the gravity of all.
TGT_KERNEL void nbody(Body *next, const Body *bodies, Step step) {
  const int64_t i = tgt_global_id(0);
  Body self = bodies[i < step.body_count ? i : 0];
  for (int j = 0; j < step.body_count; ++j) {
    const float dx = bodies[j].x - self.x, dy = bodies[j].y - self.y, dz = bodies[j].z - self.z;
    const float distance = sqrtf(dx * dx + dy * dy + dz * dz + step.softening);
    const float pull = step.seconds * bodies[j].mass / (distance * distance * distance);
    self.vx += pull * dx;
    self.vy += pull * dy;
    self.vz += pull * dz;
  }
  self.x += step.seconds * self.vx;
  self.y += step.seconds * self.vy;
  self.z += step.seconds * self.vz;
  if (i < step.body_count)
    next[i] = self;
}
