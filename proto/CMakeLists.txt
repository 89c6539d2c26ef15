# Generates C++ from every .proto file below tocsin/:
#   tocsin_messages  the messages;  #include "tocsin/v1/name.pb.h"
#   tocsin_services  the gRPC stubs of files named *_service.proto;  "tocsin/v1/name.grpc.pb.h"

file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tocsin/*.proto)
list(TRANSFORM protos PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE proto_paths)
set(out ${CMAKE_CURRENT_BINARY_DIR})

add_library(tocsin_messages STATIC)
add_library(tocsin_services STATIC)

foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${out}/${proto})
  set(run_protoc ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${proto})
  add_custom_command(OUTPUT ${stem}.pb.cc ${stem}.pb.h DEPENDS ${proto_paths}
                     COMMAND ${run_protoc} --cpp_out=${out})
  target_sources(tocsin_messages PRIVATE ${stem}.pb.cc)
  if(proto MATCHES "_service\\.proto$")
    add_custom_command(OUTPUT ${stem}.grpc.pb.cc ${stem}.grpc.pb.h DEPENDS ${proto_paths}
                       COMMAND ${run_protoc} --grpc_out=${out}
                               --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
    target_sources(tocsin_services PRIVATE ${stem}.grpc.pb.cc)
  endif()
endforeach()

target_include_directories(tocsin_messages SYSTEM PUBLIC ${out})
target_link_libraries(tocsin_messages PUBLIC PkgConfig::protobuf)
target_link_libraries(tocsin_services PUBLIC tocsin_messages PkgConfig::grpcpp)
set_target_properties(tocsin_services PROPERTIES UNITY_BUILD ${TOCSIN_UNITY})
