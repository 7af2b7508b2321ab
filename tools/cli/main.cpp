#include "tools/cli/commands.h"

int main(int argc, char** argv) {
  using namespace pkgward;
  return run_program(argc, argv, [](Command& root) {
    add_scan_command(root);
    add_approve_command(root);
    add_scripts_command(root);
    add_eval_command(root);
    add_explain_command(root);
    add_show_command(root);
    add_diff_command(root);
    add_rules_command(root);
    add_run_command(root);
    add_doctor_command(root);
    add_manual_commands(root);
    add_install_command(root);
    add_grant_command(root);
    add_serve_command(root);
    add_preview_command(root);
  });
}
