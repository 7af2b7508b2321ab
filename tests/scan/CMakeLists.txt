pkgward_test(scan pkgward_scan)
