#include <gmock/gmock.h>

#include "tests/frontend/outline.h"

namespace pkgward {
namespace {

std::string powershell(std::string_view source) { return outline(Language::kPowerShell, source); }
std::string cmd(std::string_view source) { return outline(Language::kCmd, source); }

TEST(PowerShell, Commands) {
  EXPECT_EQ(powershell(R"(IWR -Uri:http://h/a?b=1 -OutFile $env:Temp\x.exe | Out-Null)"),
            R"(pipeline(command('iwr' '-Uri' 'http://h/a?b=1' '-OutFile' concat(TEMP '\x.exe')) )"
            "command('out-null'))");
  EXPECT_EQ(powershell(R"~(I`E`X 'a''b' "c`n$D$($e.f)")~"), R"(command('iex' 'a'b' concat('c\n' d e)))");
  EXPECT_EQ(powershell("& 'Cmd' /c a,b; . ./x.ps1"), "command('cmd' '/c' 'a' 'b'); command('./x.ps1')");
  EXPECT_EQ(powershell("a > $null 2>&1 # note"), "write-file(command('a') '/dev/null')");
  EXPECT_EQ(powershell("a <# note #> `\n b && c"), "and(command('a' 'b') command('c'))");
  EXPECT_EQ(powershell("&('{1}{0}' -f 'x','ie') $a"), "command('iex' a)");
  EXPECT_EQ(powershell("a | % { b $_ }"),
            "pipeline(command('a') block(assign(_ capture(command('cat'))) block(command('b' _))))");
}

TEST(PowerShell, MethodCalls) {
  EXPECT_EQ(
      powershell("iex (New-Object Net.WebClient).DownloadString('u')"),
      "command('iex' capture(pipeline(pipeline(command('echo' '') command('.webclient')) command('.downloadstring' "
      "'u'))))");
  EXPECT_EQ(powershell("[Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($x))"),
            "pipeline(command('echo' 'UTF8') command('.getstring' "
            "capture(pipeline(command('echo' '') command('.frombase64string' x)))))");
  EXPECT_EQ(powershell("$a.B('c' + $d, 1)"), "pipeline(command('echo' a) command('.b' concat('c' d) '1'))");
  EXPECT_EQ(powershell("$a.b.c"), "command('echo' a)");
}

TEST(PowerShell, Values) {
  EXPECT_EQ(powershell("$A = 'a' + 'b' + $env:user"), "assign(a concat('ab' USER))");
  EXPECT_EQ(powershell("$a += (b c)"), "assign(a concat(a capture(command('b' 'c'))))");
  EXPECT_EQ(powershell("$a = [char]105 + [char]0x65"), "assign(a 'ie')");
  EXPECT_EQ(powershell("$a = -join ('a','b')"), "assign(a 'ab')");
  EXPECT_EQ(powershell("$a = @{k = $v; l = 1}"),
            "block(assign(a.k v) assign(a.l '1') assign(a concat('k=' a.k ' l=' a.l ' ')))");
  EXPECT_EQ(powershell("$a.b = $c"), "assign(a concat(a concat(' ' c)))");
  EXPECT_EQ(powershell("$a = @'\nb $c\n'@"), "assign(a 'b $c')");
  EXPECT_EQ(powershell("[string]$a = \u201Cb\u201D"), "assign(a 'b')");
  EXPECT_EQ(powershell("$a = $b -replace 'c','d'"),
            "assign(a capture(pipeline(command('echo' b) command('.replace' 'c' 'd'))))");
}

TEST(PowerShell, ControlFlow) {
  EXPECT_EQ(powershell("if ($a -eq 1 -and !$b) { c }\nelseif (d) { e } else { f }"),
            "if(and(opaque(a '1') not(b)) block(command('c')) if(capture(command('d')) block(command('e')) "
            "block(command('f'))))");
  EXPECT_EQ(powershell("try { a } catch [E] { b } finally { c }"),
            "try(block(command('a')) _ block(command('b')) _ block(command('c')))");
  EXPECT_EQ(powershell("foreach ($a in 'b','c') { d }"), "for-each(a list('b' 'c') block(command('d')))");
  EXPECT_EQ(powershell("while ($true) { break }"), "loop(true block(break) _)");
  EXPECT_EQ(powershell("function Get-It([string]$a, $b = 'c') { return $a }\nGet-It -b 1 2"),
            "assign(.get-it function(){block(assign(a 1) assign(b or(2 'c'))); block(block(command('echo' a) "
            "return(_)))}); command('get-it' '2' '1')");
  EXPECT_EQ(powershell("switch ($a) { 'b' { c } default { d } }"),
            "for-each(_ list('once') block(assign(_ a) if(opaque(_ 'b') block(command('c')) _) if(opaque(_ "
            "'default') block(command('d')) _)))");
}

TEST(PowerShell, KeepsWhatParses) {
  EXPECT_EQ(powershell("a ) ; b"), "command('a'); command('b') !syntax");
  EXPECT_EQ(powershell("a 'b"), "command('a' 'b') !syntax");
}

TEST(PowerShell, DeepNestingIsAGap) {
  EXPECT_THAT(powershell(repeated("(", 1000)), testing::HasSubstr("!deep"));
  EXPECT_THAT(powershell(repeated("&{", 1000)), testing::HasSubstr("!deep"));
  EXPECT_THAT(powershell(repeated("@{a=", 1000)), testing::HasSubstr("!deep"));
  EXPECT_THAT(powershell(repeated("\"$(", 1000)), testing::HasSubstr("!deep"));
  EXPECT_THAT(powershell("$a" + repeated(".b()", 1000)), testing::HasSubstr("!deep"));
}

TEST(PowerShell, LongFlatChainsAreNoGap) {
  EXPECT_THAT(powershell("$a" + repeated(" + $b", 1000)), testing::Not(testing::HasSubstr("!")));
}

TEST(PowerShell, Utf16IsAGap) { EXPECT_THAT(powershell({"i\0e\0x\0", 6}), testing::HasSubstr("!encoding")); }

TEST(Cmd, Commands) {
  EXPECT_EQ(cmd("@ECHO off\r\nC^u^R^l \"a b\" %Temp%\\x & b && c || d | e"),
            R"(command('echo' 'off'); command('curl' 'a b' fields(concat(TEMP '\x'))); or(and(command('b') )"
            "command('c')) pipeline(command('d') command('e')))");
  EXPECT_EQ(cmd("rem a & b\n:: c\nd"), "block; command('d')");
  EXPECT_EQ(cmd(R"(a >nul 2>&1 >> "f g")"), "append-file(write-file(command('a') '/dev/null') 'f g')");
  EXPECT_EQ(cmd("(a & b) > f"), "write-file(block(command('a') command('b')) 'f')");
  EXPECT_EQ(cmd("call %~dp0x.bat %1 100%"), "command('./x.bat' fields(1) '100%')");
  EXPECT_EQ(cmd("a ^& b"), "command('a' '&' 'b')");
}

TEST(Cmd, Variables) {
  EXPECT_EQ(cmd("set A=b c& %a%"), "block(assign(A 'b c') true); command(fields(A))");
  EXPECT_EQ(cmd(R"(set "A=b&c" && d "%A:~0,1%" !A!)"),
            "and(block(assign(A 'b&c') true) command('d' opaque(A) fields(A)))");
  EXPECT_EQ(cmd("set /p A=<f"), "block(assign(A capture(command('type' 'f'))) true)");
  EXPECT_EQ(cmd("set"), "command('set')");
}

TEST(Cmd, ControlFlow) {
  EXPECT_EQ(cmd(R"(if not "%A%"=="b" (c) else (d))"), "if(not(equal(A 'b')) block(command('c')) block(command('d')))");
  EXPECT_EQ(cmd("if exist f a & b"), "if(command('test' '-e' 'f') block(command('a') command('b')) _)");
  EXPECT_EQ(cmd("if defined CI exit /b"), "if(not-equal(CI '') command('exit' '/b') _)");
  EXPECT_EQ(cmd(R"(for /f "tokens=*" %%i in ('a ^| b') do c %%i)"),
            "for-each(%i list(capture(pipeline(command('a') command('b')))) "
            "block(assign(%j opaque(%i)) command('c' fields(%i))))");
  EXPECT_EQ(cmd("goto x\nexit\n:x\na"),
            "assign(.:x function(){command('a')}); "
            "if(opaque block(opaque('goto' 'x') command('exit')) _); if(opaque block(command('a')) _)");
}

TEST(Cmd, KeepsWhatParses) { EXPECT_EQ(cmd("(a\nb"), "block(command('a') command('b')) !syntax"); }

TEST(Cmd, DeepNestingIsAGap) {
  EXPECT_THAT(cmd(repeated("(", 1000)), testing::HasSubstr("!deep"));
  EXPECT_THAT(cmd(repeated("if a==b ", 1000)), testing::HasSubstr("!deep"));
  EXPECT_THAT(cmd("a" + repeated(" && b", 1000)), testing::HasSubstr("!deep"));
}

}  // namespace
}  // namespace pkgward
