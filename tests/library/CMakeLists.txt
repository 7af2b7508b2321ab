pkgward_test(library pkgward_api)
