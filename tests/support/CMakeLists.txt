pkgward_test(support pkgward_support)
