import subprocess
import sys

import kglink

SCRIPT = """
import sys, kglink
[link] = kglink.link("where was marie curie born?", "demo", "matcher")
print(link.label, link.explain().heat_map()[:4], "torch" in sys.modules)
"""


def test_it_links_and_draws_without_torch():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True
    )
    assert done.stdout == "Marie Curie <svg False\n"


def test_a_batch_gives_the_links_of_single_calls():
    linker = kglink.Linker("demo", "matcher", "cpu")
    texts = ["Who sang with Queen?", "is paris the capital of france", ""]
    for text, result in zip(texts, linker.link_many(texts, threshold=0), strict=True):
        assert result.links == linker.link(text, threshold=0).links
