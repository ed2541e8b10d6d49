// Loads libcurl, libcrypto, libzip and MPI on first use. With the forty libraries that they need, they would
// cost each start 10 ms. The build includes this first, and names each library's file in a macro.
#pragma once

#include <curl/curl.h>
#include <dlfcn.h>
#include <openssl/sha.h>
#include <zip.h>

#include "maniera/core/error.hpp"

namespace maniera::late {

template <const char* const& File>
void* find(const char* name) {
  // MPI's plug-ins and profilers need its symbols. The others' must not meet those of a host such as Python.
  const bool is_global = std::string_view(File).starts_with("libmpi");
  static void* const loaded = [=] {
    void* handle = dlopen(File, RTLD_LAZY | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
    if (handle == nullptr)
      fail("cannot load ", File, " (", dlerror(), "); install it, or add its folder to LD_LIBRARY_PATH");
    return handle;
  }();
  void* address = dlsym(is_global ? RTLD_DEFAULT : loaded, name);
  require(address != nullptr, File, " lacks ", name);
  return address;
}

inline constexpr const char *curl = MANIERA_CURL_FILE, *crypto = MANIERA_CRYPTO_FILE, *zip = MANIERA_ZIP_FILE;

}  // namespace maniera::late

#define MANIERA_LATE(library, name) \
  (*reinterpret_cast<decltype(&::name)>(maniera::late::find<maniera::late::library>(#name)))

// NOLINTBEGIN(readability-identifier-naming): the libraries chose the names.
// Newer versions wrap these two in macros of their own.
#undef curl_easy_getinfo
#undef curl_easy_setopt
#define curl_easy_cleanup MANIERA_LATE(curl, curl_easy_cleanup)
#define curl_easy_getinfo MANIERA_LATE(curl, curl_easy_getinfo)
#define curl_easy_init MANIERA_LATE(curl, curl_easy_init)
#define curl_easy_perform MANIERA_LATE(curl, curl_easy_perform)
#define curl_easy_setopt MANIERA_LATE(curl, curl_easy_setopt)
#define curl_easy_strerror MANIERA_LATE(curl, curl_easy_strerror)
#define curl_slist_append MANIERA_LATE(curl, curl_slist_append)
#define curl_slist_free_all MANIERA_LATE(curl, curl_slist_free_all)

#define SHA256 MANIERA_LATE(crypto, SHA256)

#define zip_compression_method_supported MANIERA_LATE(zip, zip_compression_method_supported)
#define zip_discard MANIERA_LATE(zip, zip_discard)
#define zip_error_fini MANIERA_LATE(zip, zip_error_fini)
#define zip_error_init MANIERA_LATE(zip, zip_error_init)
#define zip_error_strerror MANIERA_LATE(zip, zip_error_strerror)
#define zip_fclose MANIERA_LATE(zip, zip_fclose)
#define zip_fopen_index MANIERA_LATE(zip, zip_fopen_index)
#define zip_fread MANIERA_LATE(zip, zip_fread)
#define zip_get_num_entries MANIERA_LATE(zip, zip_get_num_entries)
#define zip_open_from_source MANIERA_LATE(zip, zip_open_from_source)
#define zip_source_filep_create MANIERA_LATE(zip, zip_source_filep_create)
#define zip_source_free MANIERA_LATE(zip, zip_source_free)
#define zip_stat_index MANIERA_LATE(zip, zip_stat_index)

#if defined(MANIERA_MPI_FILE)
#include <mpi.h>

namespace maniera::late {
inline constexpr const char* mpi = MANIERA_MPI_FILE;
}

// Open MPI's constants are the addresses of its variables.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, name) static_cast<type>(maniera::late::find<maniera::late::mpi>(#name))
#define MPI_Abort MANIERA_LATE(mpi, MPI_Abort)
#define MPI_Comm_dup MANIERA_LATE(mpi, MPI_Comm_dup)
#define MPI_Comm_free MANIERA_LATE(mpi, MPI_Comm_free)
#define MPI_Comm_rank MANIERA_LATE(mpi, MPI_Comm_rank)
#define MPI_Comm_set_errhandler MANIERA_LATE(mpi, MPI_Comm_set_errhandler)
#define MPI_Comm_size MANIERA_LATE(mpi, MPI_Comm_size)
#define MPI_Comm_split_type MANIERA_LATE(mpi, MPI_Comm_split_type)
#define MPI_Error_string MANIERA_LATE(mpi, MPI_Error_string)
#define MPI_Finalize MANIERA_LATE(mpi, MPI_Finalize)
#define MPI_Iallgather MANIERA_LATE(mpi, MPI_Iallgather)
#define MPI_Iallgatherv MANIERA_LATE(mpi, MPI_Iallgatherv)
#define MPI_Iallreduce MANIERA_LATE(mpi, MPI_Iallreduce)
#define MPI_Ibarrier MANIERA_LATE(mpi, MPI_Ibarrier)
#define MPI_Init_thread MANIERA_LATE(mpi, MPI_Init_thread)
#define MPI_Test MANIERA_LATE(mpi, MPI_Test)
#define MPI_Testall MANIERA_LATE(mpi, MPI_Testall)
#endif
// NOLINTEND(readability-identifier-naming)
