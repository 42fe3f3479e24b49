// All of the library.
#pragma once

#include "nxa/access.hpp"
#include "nxa/error.hpp"
#include "nxa/io.hpp"
#include "nxa/ops.hpp"
#include "nxa/pipeline.hpp"
#include "nxa/transfer.hpp"
