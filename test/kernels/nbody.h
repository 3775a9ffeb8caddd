#ifndef LIBTARGET_TEST_NBODY_H
#define LIBTARGET_TEST_NBODY_H

typedef struct Body {
  float x, y, z, mass;
  float vx, vy, vz;
} Body;

/// Passed by value. At 12 bytes, it is a struct that the x86-64 ABI splits in two.
typedef struct Step {
  float seconds;
  float softening;
  int body_count;
} Step;

#endif
