#include "tools/cli/commands.h"
#include "tools/mirror/scan_hosts.h"

#ifdef PKGWARD_MIMALLOC
#include <mimalloc.h>
#endif

int main(int argc, char** argv) {
  using namespace pkgward;
#ifdef PKGWARD_MIMALLOC
  // Keep freed memory for the next package, so that the kernel need not map and zero it again.
  constexpr long kKeptMilliseconds = 500;
  mi_option_set(mi_option_decommit_delay, kKeptMilliseconds);
  mi_option_set(mi_option_segment_decommit_delay, kKeptMilliseconds);
#endif
  if (argc == 1 && argv[0] == kScanHostName) return run_scan_host();
  return run_program(argc, argv, [](Command& root) {
    Command gate = root.section("Gate a project");
    add_scan_command(gate);
    add_approve_command(gate);
    add_scripts_command(gate);
    add_osv_command(gate);
    Command sandbox = root.section("Install and run in a sandbox");
    add_install_command(sandbox);
    add_guard_command(sandbox);
    add_grant_command(sandbox);
    add_run_command(sandbox);
    add_doctor_command(sandbox);
    Command analysis = root.section("Examine a package");
    add_explain_command(analysis);
    add_show_command(analysis);
    add_diff_command(analysis);
    add_detonate_command(analysis);
    add_search_command(analysis);
    Command mirror = root.section("Guard a mirror");
    add_serve_command(mirror);
    add_preview_command(mirror);
    Command about = root.section("About pkgward");
    add_rules_command(about);
    add_eval_command(about);
    add_manual_commands(about);
  });
}
