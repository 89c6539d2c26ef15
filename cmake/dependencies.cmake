# Third-party libraries, all from Debian 12. scripts/lib.sh lists their packages.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
find_library(LIBCSV csv REQUIRED)
find_path(CPP_JWT_HEADERS jwt/jwt.hpp REQUIRED)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

foreach(module rocksdb protobuf re2 snappy simdjson yaml-cpp jemalloc libcurl libnats libxxhash
               libzstd icu-uc libcares libsodium pugixml)
  pkg_check_modules(${module} REQUIRED IMPORTED_TARGET ${module})
endforeach()
pkg_check_modules(grpcpp REQUIRED IMPORTED_TARGET grpc++)

if(TOCSIN_TESTS)
  find_package(GTest REQUIRED)
endif()
if(TOCSIN_BENCHMARKS)
  find_package(benchmark REQUIRED)
  find_path(RAPIDJSON_HEADERS rapidjson/writer.h REQUIRED)
endif()
