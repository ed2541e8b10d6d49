// Stands in for utf8proc, whose tables a browser has already. unicode.cpp defines it.
#pragma once

using utf8proc_uint8_t = unsigned char;

extern "C" utf8proc_uint8_t* utf8proc_NFKC_Casefold(const utf8proc_uint8_t* text);
