// What --svg does with a picture.
#pragma once

#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/text.hpp"

namespace cornerturn::cli {

inline void write_picture(const std::string& path, const std::string& picture) {
  std::ofstream file(path);
  file << picture;
  file.close();
  if (!file) fail(ErrorCode::io, "could not write '", path, "': ", std::strerror(errno));
}

}  // namespace cornerturn::cli
