#pragma once

#include "analyze/gpu/source.h"
