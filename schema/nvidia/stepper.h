#pragma once

#include "schema/stepper/stepper.h"

extern const struct stepper sass_stepper;
