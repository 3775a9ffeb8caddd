"""usage: doc_links.py [INSTALLED_MANUAL]

Checks that every link in the manual leads somewhere, and that the README lists every page.
"""

import re
import sys
from pathlib import Path

ROOT = Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(__file__).resolve().parent.parent


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def main() -> int:
    readme = ROOT / "README.md"
    pages = sorted((ROOT / "docs").glob("*.md"))
    listed = {path for path, _ in links(readme)}
    problems = [f"README.md does not list {page.name}" for page in pages if page not in listed]
    for page in [readme, *pages]:
        for path, anchor in links(page):
            if not path.exists() or (anchor and anchor not in anchors(path)):
                problems.append(f"{page.name} links to {path}#{anchor}, which does not exist")
    print("\n".join(problems) or f"the links of {len(pages)} pages hold")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
