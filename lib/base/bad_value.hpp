#pragma once

#include "nxa/error.hpp"

namespace nxa {

/// An element that an operation refuses. Unlike a file's error, it does not say whose it is.
class BadValue : public Error {
 public:
  using Error::Error;
};

}  // namespace nxa
