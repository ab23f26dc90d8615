"""Markdown in, HTML or a clear error out."""

import pytest
from markdown import markdown

from site_plugins.build_context import BuildContext
from site_plugins.cache import BuildError
from site_plugins.extension import LabExtension
from site_plugins.result_cache import ResultCache
from site_plugins.search import extract_search_entries
from tests.hosting import ROOT
from tests.project import ProjectCopy

CHECK = """from bco_core.labkit.exercises import compare
def check(reader, solution): compare(reader, "f", lambda: 1, [("nothing", ())])"""
FILES = {
    "hello.py": "print('<b>', 6 * 7)",
    "broken.py": "x = 1\nx / 0",
    "crash.py": "import os\nos._exit(1)",
    "muddled.py": "from bco_core.labkit.exercises import *\nANSWERS = [Answer('', 1, '', {1: ''})]",
    **{f"{name}/check.py": CHECK for name in ("easy", "hard")},
    **{f"easy/{name}.py": "def f(): return 1" for name in ("starter", "solution")},
    **{f"hard/{name}.py": "def f(): return 2" for name in ("starter", "solution")},
}


@pytest.fixture(scope="module")
def convert(tmp_path_factory):
    docs, context = tmp_path_factory.mktemp("docs"), BuildContext(ROOT / ".cache")
    for path, text in FILES.items():
        (docs / path).parent.mkdir(exist_ok=True)
        (docs / path).write_text(text)
    extensions = ["admonition", "pymdownx.details", "pymdownx.superfences", "tables", "toc"]
    return lambda text: markdown(text, extensions=[*extensions, LabExtension(docs, context)])


def test_only_a_table_of_sentences_repeats_its_headings_for_a_phone(convert):
    table = "| Check | Asks | `--out` |\n|---|---|---|\n| Units | {} | no |"
    assert "<td>12\N{NO-BREAK SPACE}ms</td>" in convert(table.format("12 ms"))
    wordy = convert(table.format("Would converting a column make the two logs agree, or not?"))
    assert '<td data-heading="--out">no</td>' in wordy
    assert '<code class="bco-option">--out</code>' in wordy


def test_a_lab_comes_computed_and_drawn(convert):
    page = convert("@lab observation-cloning")
    assert page.startswith(
        '<bco-lab id="lab-observation-cloning" name="observation-cloning" state="static"'
    )
    assert ">0.041312</output>" in page
    assert page.count('class="bco-plot"') == page.count('viewBox="0 0 380 250"') == 3


def test_a_cell_comes_with_its_real_output_as_text(convert):
    assert '<pre data-kind="text">&lt;b&gt; 42\n</pre>' in convert("@cell hello.py")


def test_numbers_come_from_the_lab_also_in_maths(convert):
    number = "{{ observation-cloning.policy_gain perturbation=0 | .2f }}"
    assert convert(number) == "<p>−0.25</p>"
    assert "k = -0.25</annotation>" in convert(f"$k = {number}$")


def test_code_is_left_alone(convert):
    page = convert("`{{ no.such }}` and `$x^$`\n\n```\n@lab none\n{{ no.such }}\n```")
    assert page.count("{{ no.such }}") == 2
    assert "@lab none" in page


@pytest.mark.parametrize(
    ("tex", "line"),
    [
        (r"\hat u = \beta_x\,x", "u\u0302 = β_x x"),
        (r"\frac{a + b}{2} < x^2", "(a + b)/2 < x^2"),
        (r"\pi(a \mid s', \theta)", "π(a ∣ s′, θ)"),
        (r"\sum_t \log x_{t+1}", "∑_t log x_(t + 1)"),
    ],
)
def test_search_reads_maths_as_a_line_of_text(convert, tex, line):
    assert extract_search_entries("", "", convert(f"So ${tex}$."))[0]["text"] == f"So {line}."


def test_search_holds_no_hint_solution_or_answer_to_a_prediction(convert):
    page = convert("""
## Try

!!! predict "Which?"
    - [x] one

    $$x$$

    Secret.

??? hint "Secret"
    ??? note "Secret"
        Secret.

    Secret.

??? solution "Secret"
    @source hello.py

After.

@lab observation-cloning
""")
    _, section, lab = extract_search_entries("page/", "Page", page)
    assert (section["location"], section["text"]) == ("page/#try", "Which? one After.")
    assert lab["location"] == "page/#lab-observation-cloning"
    assert "Action diversity" in lab["text"]
    assert "0.041312" not in lab["text"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@lab nonesuch", "there is no lab 'nonesuch'"),
        ("@lba one-step", "the directives are @lab"),
        (r"$\alhpa$", r"Undefined control sequence: \\alhpa"),
        ("$$\\frac{1}{$$", "KaTeX parse error"),
        ("@cell absent.py", "no file 'absent.py'"),
        ("@cell broken.py", "ZeroDivisionError on line 2"),
        ("@cell crash.py", "Python crashed"),
        ("@exercise easy", "the starter passes"),
        ("@exercise hard", "the solution fails"),
        ("@answers muddled.py", "also listed as a mistake"),
        ("{{ observation-cloning.gain }}", "the readouts are status"),
        ("{{ observation-cloning.status | .2f }}", "could not convert"),
        ("{{ observation-cloning.policy_gain diversity=9 }}", "diversity must be from 0 to 0.5"),
        ("{{ observation-cloning }}", "is not like"),
        ('!!! predict "Which?"\n    - [ ] one\n    - [ ] two', 'with one "- \\[x\\] "'),
    ],
)
def test_a_mistake_is_an_error_that_names_it(convert, text, message):
    with pytest.raises(BuildError, match=message):
        convert(text)


def test_a_mistake_fails_the_build_with_the_pages_name_and_no_traceback(tmp_path):
    built = ProjectCopy(tmp_path, {"docs/faulty.md": "@lab nonesuch"}).build_site()
    assert built.returncode == 1
    assert "faulty.md" in built.stderr
    assert "there is no lab 'nonesuch'" in built.stderr
    assert "Traceback" not in built.stderr


def test_a_cell_that_steps_acrobot_prints_no_warning():
    code = (
        "import gymnasium\nenv = gymnasium.make('Acrobot-v1')\nenv.reset(seed=0)\nenv.step(1)\n"
        "print('stepped')"
    )
    output = ResultCache(ROOT / ".cache")("cell", code)["output"]
    assert "".join(text for _, text in output) == "stepped\n"
