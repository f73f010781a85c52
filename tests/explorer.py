"""What the tests in each browser share: the pages to open, and scripts that inspect them."""

# Of the demo collection.
PAGES = [
    "/item?id=cars-2&tag=jaguar",
    "/tag?id=java",
    "/user?id=driver-1",
    "/topic?id=0",
    "/interest?id=0",
    "/browse?kind=item&order=name",
    "/find?text=jaguar",
    "/search?tags=jaguar&user=driver-1",
    "/search?tags=jaguar&user=drivr-1",
    "/text?text=Roasting+beans+for+espresso",
    "/doubtful?below=1&n=5",
    "/review",
    "/tree",
    "/api",
    "/tag?id=jagaur",
    "/topic?id=abc",
]

LONG_NAMES = [
    "quantum-error-correction",
    "physical-realization",
    "superconducting-quantum-computing",
    "Donaudampfschifffahrtsgesellschaft",
    "WWW MEMOS AND MOMENTUM",
    "singer-songwriter",
    "films that I would watch again",
    "programming/languages/python",
    "электронная музыка",
    "measurement-based-quantum-computing",
    "experimental",
    "adiabatic-model",
    "post_rock_instrumental",
]

COLOURED_TAGS = """marks => marks
  .filter(mark => getComputedStyle(mark).textDecorationLine != "none").map(mark => mark.title)"""

# The lines that are cut short, reach outside their bubble or drawing, or run into another label.
CLIPPED_LABELS = """() => {
  const lines = [...document.querySelectorAll(".map text, .graph text")];
  const box = (element) => element.getBoundingClientRect();
  const overlap = (a, b) => Math.min(a.right, b.right) > Math.max(a.left, b.left)
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  return lines.filter((line) => {
    const own = box(line), bubble = line.closest(".map a")?.querySelector("circle");
    const outer = box(bubble ?? line.closest("svg"));
    const rise = Math.abs(own.top + own.bottom - outer.top - outer.bottom);
    return line.textContent.includes("…")
      || own.left < outer.left || own.right > outer.right
      || own.top < outer.top || own.bottom > outer.bottom
      || (bubble && Math.hypot(own.width, rise) > outer.width)
      || lines.some((other) => other.parentNode != line.parentNode && overlap(own, box(other)));
  }).map((line) => line.textContent);
}"""
