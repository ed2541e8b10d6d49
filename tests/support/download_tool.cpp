// io::download for test_download.py, which serves files whose SHA-256 the program has not pinned.
#include <iostream>

#include "maniera/io/download.hpp"

int main(int argc, char** argv) try {
  maniera::require(argc == 4, "usage: download_tool URL SHA256 FILE");
  maniera::io::download(argv[1], argv[2], argv[3]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
