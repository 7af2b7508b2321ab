pkgward_library(report PUBLIC pkgward_verdict PRIVATE pkgward_model PkgConfig::UTF8PROC)

# The HTML report's page. The scripts are joined in this order.
set(page_files body.html style.css dom.js campaigns.js graph.js source.js package.js queue.js desk.js main.js)
list(TRANSFORM page_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
pkgward_embed(pkgward_report page_files BASE ${CMAKE_CURRENT_SOURCE_DIR}/page FILES ${page_files})
