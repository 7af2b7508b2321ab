"""On generated pure expressions, the evaluator gets what node and python get, or admits that it does not know."""

import json
import os
import random
import re
import subprocess
import sys
from collections import defaultdict

import pytest

SEED = int(os.environ.get("PKGWARD_SEED", "1"))
PACKAGES, EXPRESSIONS = 20, 40

# S is text, N a number, B a truth value, L a list of texts, Y bytes, and I a small literal index.
JAVASCRIPT = {
    "S": """<S>+<S> ; <S>+<N> ; `${<S>}-${<N>}` ; String(<B>) ; String(<L>) ; <B>?<S>:<S> ; <S>||<S> ; <S>&&<S>
        ; typeof <N> ; <S>.slice(<I>) ; <S>.slice(<I>,<I>) ; <S>.substring(<I>,<I>) ; <S>.substr(<I>,<I>)
        ; <S>.charAt(<I>) ; String(<S>.at(<I>))
        ; <S>.toUpperCase() ; <S>.toLowerCase() ; <S>.trim() ; <S>.repeat(2) ; <S>.concat(<S>,<N>)
        ; <S>.padStart(7,<S>) ; <S>.padEnd(5) ; <S>.replace(<S>,<S>) ; <S>.replaceAll('a',<S>)
        ; <S>.replace(/[a-c]/g,<S>) ; <S>.replace(/(.)(.)/,'$2$1') ; <S>.replace(/[a-z]/gi,c=>c+c) ; <L>.join(<S>)
        ; <L>.join() ; String(<S>[<I>]) ; String(<L>[<I>]) ; String.fromCharCode(65+(<N>&31)) ; (<N>|0).toString(16)
        ; (<N>>>>0).toString(36) ; <Y>.toString('hex') ; <Y>.toString('base64') ; Buffer.from(<S>).toString()
        ; atob(btoa(escape(<S>))) ; encodeURIComponent(<S>) ; decodeURIComponent(encodeURI(<S>))
        ; JSON.stringify(<L>) ; JSON.parse(JSON.stringify(<S>)) ; <L>.reduce((a,b)=>b+a,'') ; ({k:<S>}).k
        ; ((a,b=<S>)=>b+a)(<S>)""",
    "N": """<N>+<N> ; <N>-<N> ; <N>*<N> ; <N>/<N> ; <N>%<N> ; <N>^<N> ; <N>&<N> ; <N>|<N> ; <N><<<N> ; <N>>><N>
        ; <N>>>><N> ; ~<N> ; -<N> ; +<S> ; +<B> ; <S>*1 ; <S>.length ; <L>.length ; <Y>.length ; <S>.charCodeAt(<I>)
        ; <S>.indexOf(<S>) ; <S>.lastIndexOf(<S>) ; <L>.indexOf(<S>) ; parseInt(<S>) ; parseInt(<S>,16)
        ; parseFloat(<S>) ; Number(<S>) ; Math.floor(<N>) ; Math.round(<N>) ; Math.abs(<N>) ; Math.max(<N>,<N>)""",
    "B": """<N><<N> ; <S><=<S> ; <S>===<S> ; <S>==<N> ; <N>!==<N> ; !<S> ; !<N> ; !<L> ; <B>&&<B>
        ; <S>.includes(<S>) ; <S>.startsWith(<S>) ; <S>.endsWith(<S>) ; <L>.includes(<S>) ; /^[a-z]+$/.test(<S>)""",
    "L": """[<S>,<S>] ; <S>.split('') ; <S>.split(<S>) ; [...<S>] ; <L>.reverse() ; <L>.slice(<I>,<I>)
        ; <L>.concat(<L>) ; <L>.map((x,i)=>x+i) ; <L>.filter(x=>x!==<S>) ; <L>.sort() ; <L>.splice(<I>,<I>)
        ; Object.keys({b:1,a:2,7:3})""",
    "Y": """Buffer.from(<S>) ; Buffer.from(<S>,'base64') ; Buffer.from(<S>,'hex') ; Buffer.from([<N>,<N>])
        ; <Y>.slice(<I>) ; Buffer.concat([<Y>,<Y>]) ; <Y>.map(b=>b^42) ; <Y>.reverse()""",
}
PYTHON = {
    "S": """<S>+<S> ; <S>*2 ; str(<N>) ; str(<B>) ; <S> if <B> else <S> ; <S> or <S> ; <S> and <S> ; <S>[<I>:]
        ; <S>[<I>:<I>] ; <S>[::-1] ; <S>[<I>::2] ; <S>[<I>:<I>:-1] ; <S>[<I>] ; <L>[<I>] ; <S>.upper() ; <S>.lower()
        ; <S>.strip() ; <S>.lstrip(<S>) ; <S>.rstrip(<S>) ; <S>.replace(<S>,<S>) ; <S>.replace('a',<S>,1)
        ; <S>.zfill(6) ; <S>.join(<L>) ; '%s-%d'%(<S>,<N>) ; '%02x'%<N> ; '{}:{}'.format(<S>,<N>)
        ; '{1}{0}'.format(<S>,<S>) ; (lambda a:f'{a}{a:>4}')(<S>) ; chr(65+<N>%26) ; hex(<N>) ; <Y>.hex()
        ; <S>.encode().decode() ; base64.b64encode(<Y>).decode() ; base64.b32encode(<Y>).decode()
        ; codecs.encode(<S>,'rot13') ; {'k':<S>}['k'] ; (lambda a,b=<S>:b+a)(<S>)""",
    "N": """<N>+<N> ; <N>-<N> ; <N>*<N> ; <N>//<N> ; <N>%<N> ; <N>^<N> ; <N>&<N> ; <N>|<N> ; <N><<<I> ; <N>>><I>
        ; <N>**2 ; ~<N> ; -<N> ; int(<N>/<N>) ; int(<B>) ; int(<S>) ; int(<S>,16) ; len(<S>) ; len(<L>) ; len(<Y>)
        ; ord(<S>[0]) ; <Y>[<I>] ; <S>.find(<S>) ; <S>.count(<S>) ; abs(<N>) ; max(<N>,<N>) ; sum(<Y>)
        ; int.from_bytes(<Y>[:4],'big')""",
    "B": """<N><<N> ; <N><<N><=<N> ; <S><=<S> ; <S>==<S> ; <S>==<N> ; <L>==<L> ; not <S> ; not <N> ; not <L>
        ; <B> and <B> ; <S> in <S> ; <S> not in <L> ; <S>.startswith(<S>) ; <S>.endswith(<S>) ; <S>.isdigit()""",
    "L": """[<S>,<S>] ; list(<S>) ; <S>.split() ; <S>.split(<S>) ; <L>[::-1] ; <L>[<I>:<I>] ; <L>+<L> ; <L>*2
        ; sorted(<L>) ; list(reversed(<L>)) ; [x+str(i) for i,x in enumerate(<L>)] ; [x for x in <L> if x]
        ; [a+b for a,b in zip(<L>,<L>)] ; list(map(str,range(<I>,<I>)))""",
    "Y": """<S>.encode() ; <Y>+<Y> ; <Y>[<I>:] ; <Y>[::-1] ; bytes([<N>%256]) ; bytes(b^42 for b in <Y>)
        ; bytes.fromhex(<Y>.hex()) ; base64.b64decode(base64.b64encode(<Y>))""",
}
TEXTS = [
    "",
    "a",
    "b",
    "abc",
    "banana",
    "Hello World",
    " a b ",
    "12",
    "-7",
    "0x1f",
    "1e3",
    "ff",
    "aGk=",
    "a,b",
    "$&",
    "é中",
]
LITERALS = {
    "S": [json.dumps(text, ensure_ascii=False) for text in TEXTS],
    "N": [str(number) for number in (0, 1, 2, 3, 7, -1, -5, 33, 255, 1000, 2**31, 2**32 + 5)],
    "I": [str(number) for number in range(-3, 6)],
    "B": ["1<2", "2<1"],
    "L": ["[]", "['a','b','c']", "['10','9','']"],
}
RUN_JAVASCRIPT = """
const result = code => { try { return eval(code) } catch { return null } };
console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0)).map(result)));
"""
RUN_PYTHON = """
import base64, codecs, json, sys
def result(code):
    try:
        return eval(code)
    except Exception:
        return None
print(json.dumps([result(code) for code in json.load(sys.stdin)]))
"""
LANGUAGES = {
    "js": (
        JAVASCRIPT,
        ["node", "-e", RUN_JAVASCRIPT],
        "",
        "require('fs').readFileSync('/n{}_'+Buffer.from({}).toString('hex'));",
    ),
    "py": (PYTHON, [sys.executable, "-c", RUN_PYTHON], "import base64, codecs", "open('/n{}_'+{}.encode().hex())"),
}


def expression(grammar, kind, depth, chance):
    if kind == "I" or (depth <= 0 and kind in LITERALS):
        return f"({chance.choice(LITERALS[kind])})"
    forms = grammar[kind].split(" ; ")
    form = chance.choice(forms).strip() if depth > 0 else forms[0]
    return (
        "("
        + re.sub("<([SNBLYI])>", lambda m: expression(grammar, m[1], depth - chance.randint(1, 2), chance), form)
        + ")"
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_folded_values_are_the_interpreters(pkgward, tmp_path, language):
    grammar, interpreter, preamble, statement = LANGUAGES[language]
    chance = random.Random(SEED)
    codes = [expression(grammar, "S", 1 + number % 4, chance) for number in range(PACKAGES * EXPRESSIONS)]
    real = json.loads(subprocess.check_output(interpreter, input=json.dumps(codes), text=True))
    valid = [number for number, value in enumerate(real) if value is not None and len(value) < 60]

    # Each value becomes the name of a file that is read, in hex so that nothing normalises it.
    files = [tmp_path / f"{part}.{language}" for part in range(PACKAGES)]
    for part, file in enumerate(files):
        file.write_text("\n".join([preamble, *(statement.format(n, codes[n]) for n in valid[part::PACKAGES])]))
    subjects = [behaviour["subject"] for report in pkgward.reports(*files) for behaviour in report["behaviours"]]
    # An undecided condition gives several alternatives, of which one must be right.
    guesses = defaultdict(set)
    for match in filter(None, (re.fullmatch(r"/n(\d+)_(.*)", subject) for subject in subjects)):
        known = re.fullmatch("[0-9a-f]*", match[2])
        guesses[int(match[1])].add(bytes.fromhex(match[2]).decode(errors="replace") if known else None)
    folded = {n: values for n, values in guesses.items() if None not in values}
    # When `a` is unknown, `a && b` stands for b "or something false", and a report spells only b.
    folded = {
        n: values for n, values in folded.items() if not (re.search(r"\) and \(|\)&&\(", codes[n]) and real[n] == "")
    }

    wrong = sorted((len(codes[n]), codes[n], real[n], values) for n, values in folded.items() if real[n] not in values)
    assert not wrong, "\n".join(f"{code} is {expected!r}, not {value!r}" for _, code, expected, value in wrong[:25])
    assert len(folded) > 0.7 * len(valid)
