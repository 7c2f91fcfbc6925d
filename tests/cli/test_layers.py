"""The lint of the layers must be able to fail."""

import pytest

from tests.lint.layers import LAYERS, violations

SOUND = {
    "reader/inflater.c": '#include <zstd.h>\n#include <sys/stat.h>\n#include "reader/inflater.h"',
    "decoder/names.c": '/* printf(x) */ snprintf(b, 4, "exit(%c)", \'"\'); record->exit(1);',
    "report/main.c": '#include "decoder/names.h"\nint main(void) { puts("hello"); exit(0); }',
}


def check(root, files):
    for layer in LAYERS:
        (root / layer).mkdir()
    for name, text in (SOUND | files).items():
        (root / name).write_text(text)
    return list(violations(root))


def test_a_sound_tree_passes(tmp_path):
    assert check(tmp_path, {}) == []


@pytest.mark.parametrize("name, line, complaint", [
    ("reader/up.c", '#include "decoder/names.h"', "reader/ may not include"),
    ("decoder/up.h", '#include "report/page.h"', "decoder/ may not include"),
    ("reader/round.c", '#include "reader/../report/page.h"', "may not include"),
    ("report/tested.c", '#include "tests/support/random.h"', "may not include"),
    ("reader/loud.c", 'fprintf(stderr, "oops");', "only report/ may use stderr"),
    ("decoder/loud.c", 'printf("oops");', "only report/ may use printf"),
    ("decoder/quits.c", "exit(1);", "only report/ may use exit"),
    ("report/second.c", "#include <zstd.h>", "already has an adapter, reader/inflater.c"),
    ("report/leaky.h", "#include <some/new_library.h>", "a header of ours includes"),
    ("report/leaky.h", "struct btf *types;", "a third party's type"),
])
def test_each_breach_is_found_with_its_line(tmp_path, name, line, complaint):
    [found] = check(tmp_path, {name: f"/* one\n two */\n{line}\n"})
    assert found.startswith(f"{name}:3: ") and complaint in found


def test_a_tree_without_the_layers_fails(tmp_path):
    assert list(violations(tmp_path))
