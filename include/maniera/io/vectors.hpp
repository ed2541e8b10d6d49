// Vectors for other tools: NumPy's .npy, and CSV.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "maniera/core/matrix.hpp"
#include "maniera/io/safetensors.hpp"

namespace maniera::io {

/// Format 1.0: float32, [rows, width].
inline void save_npy(const Path& path, const Rows& rows) {
  constexpr Index preamble = 10;
  std::string header =
      concat("{'descr': '<f4', 'fortran_order': False, 'shape': (", rows.count(), ", ", rows.width, "), }");
  header.resize(round_up(preamble + std::ssize(header) + 1, 64) - preamble - 1, ' ');
  header += '\n';
  OutputFile out(path);
  out.write({"\x93NUMPY\x01\x00", 8});
  out.write(bytes_of(std::vector{static_cast<std::uint16_t>(header.size())}));
  out.write(header);
  out.write(bytes_of(rows.values));
  out.commit();
}

/// Quoted, and behind an apostrophe if a spreadsheet would otherwise take it for a formula.
inline std::string csv_text(std::string_view text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

/// A line for each row: its label, which is CSV already, then its values under the names v0, v1, ...
inline void save_csv(const Path& path, const std::string& label_names, std::span<const std::string> labels,
                     const Rows& rows) {
  OutputFile out(path);
  std::string line = label_names;
  for (Index column = 0; column < rows.width; ++column) line += ",v" + format_number(column);
  out.write(line + '\n');
  for (Index row = 0; row < rows.count(); ++row) {
    line = labels[row];
    for (const float value : rows[row]) line += ',' + format_number(value);
    out.write(line + '\n');
  }
  out.commit();
}

}  // namespace maniera::io
