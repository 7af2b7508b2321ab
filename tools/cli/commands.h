#pragma once

#include "tools/cli/command.h"

namespace pkgward {

// Each is defined in <name>_command.cpp.
void add_manual_commands(Command& root);
void add_scan_command(Command& root);
void add_approve_command(Command& root);
void add_scripts_command(Command& root);
void add_osv_command(Command& root);
void add_eval_command(Command& root);
void add_explain_command(Command& root);
void add_show_command(Command& root);
void add_diff_command(Command& root);
void add_detonate_command(Command& root);
void add_search_command(Command& root);
void add_rules_command(Command& root);
void add_run_command(Command& root);
void add_doctor_command(Command& root);
void add_install_command(Command& root);
void add_guard_command(Command& root);
void add_grant_command(Command& root);
void add_serve_command(Command& root);
void add_preview_command(Command& root);  // beside serve

}  // namespace pkgward
