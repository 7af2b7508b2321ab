pkgward_test(sandbox pkgward_sandbox)
