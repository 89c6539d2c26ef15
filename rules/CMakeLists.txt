tocsin_library(rules USES query)
target_link_libraries(tocsin_rules
  PUBLIC tocsin_messages Boost::headers
  PRIVATE PkgConfig::libcurl OpenSSL::Crypto PkgConfig::re2 PkgConfig::simdjson
          PkgConfig::libxxhash PkgConfig::pugixml)

file(GLOB packs CONFIGURE_DEPENDS packs/*.yml)
tocsin_embed(tocsin_rules tocsin::rules::PackFiles ${packs})
tocsin_embed(tocsin_rules tocsin::rules::tmpl::DefaultTemplateFiles
             ${CMAKE_CURRENT_SOURCE_DIR}/template/default.tmpl)
