pkgward_test(report pkgward_report)
