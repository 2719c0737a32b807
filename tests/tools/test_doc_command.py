"""`toyc doc`: what it takes from a module, how it finds names, and the library's generated reference."""

from support import ROOT, TOYC, FolderTest, run

SHAPES = '''\
/* A licence. */
/*
 * Plane figures. All lengths
 * are in metres.
 */
module Shapes {
  public use Math only pi;
  use IO;

  config const sides = 3;  // of a polygon
  private const secret = 1;
  const tick = "```";

  enum fill {
    // No colour.
    none,
    solid = 2 /* Opaque. */
  }

  /* Scales by :proc:`area` /* nested */.

     :arg factor: how much
     :returns: the new size

     .. code-block:: chapel

        scale(2.0);
  */
  inline proc scale(const ref factor: real /* no doc */,
                    label_ = "a  //  b", rest: int...?n): real throws where n > 1 { return factor; }
  proc undocumented() { }

  // A note on a part of the file.

  proc alsoUndocumented(x: _Hidden, y = _made()) { }

  // Both are exact.
  iter corners() ref { }
  operator +(a: circle, b: circle) do return a;

  // Not for users.
  @chpldoc.nodoc proc skipped() { }
  record _Hidden { proc inner() { } }
  private record closed { }
  proc closed.method() { }

  // Round.
  record circle: hashable {
    var radius, _cache: real;
    proc deinit() { }
  }

  // Naïve.
  proc type circle.unit param do return 1;
  proc string.shape() { }

  include module Solid;
}
'''

PAGE = '''\
# Shapes

Plane figures. All lengths
are in metres.

Also provides `pi` of `Math`.

```chapel
config const sides = 3
```

of a polygon

````chapel
const tick = "```"
````

```chapel
enum fill { none, solid = 2 }
```

- `none`: No colour.
- `solid`: Opaque.

```chapel
proc scale(const ref factor: real, label_ = "a  //  b", rest: int...?n): real throws where n > 1
```

Scales by `area` /* nested */.

- `factor`: how much
- *returns*: the new size

```chapel
scale(2.0);
```

```chapel
proc undocumented()
proc alsoUndocumented(x, y = ...)
```

```chapel
iter corners() ref
operator +(a: circle, b: circle)
```

Both are exact.

## circle

```chapel
record circle: hashable
```

Round.

```chapel
var radius: real
```

```chapel
proc type unit param
```

Naïve.

## string

```chapel
proc shape()
```

# Shapes.Solid

In space.

```chapel
proc volume()
```
'''


class Documentation(FolderTest):
    maxDiff = None

    def write_shapes(self, text=SHAPES):
        self.write("lib/Shapes.chpl", text)
        self.write("lib/Shapes/Solid.toy", "// In space.\n\nproc volume() { }")

    def test_a_page_has_what_users_can_name(self):
        self.write_shapes()
        self.assertEqual(self.succeed(TOYC, "doc", "lib/Shapes.chpl"), PAGE)
        self.assertEqual(self.succeed(TOYC, "doc", "-M", "lib", "Shapes"), PAGE)

    def test_line_ends_and_a_byte_order_mark_change_nothing(self):
        self.write_shapes("\ufeff" + SHAPES.replace("\n", "\r\n"))
        self.succeed(TOYC, "doc", "lib/Shapes.chpl", "-o", "out")
        self.assertEqual((self.folder / "out/Shapes.md").read_bytes().decode(), PAGE.split("\n# Shapes.Solid")[0])
        self.assertEqual((self.folder / "out/index.md").read_text(),
                         "# Modules\n\n- [Shapes](Shapes.md): Plane figures.\n"
                         "- [Shapes.Solid](Shapes.Solid.md): In space.\n")

    def test_a_name_finds_its_declarations(self):
        self.write_shapes()
        self.assertEqual(self.succeed(TOYC, "doc", "-M", "lib", "Shapes.circle.unit"),
                         "# Shapes\n\n## circle\n\n```chapel\nproc type unit param\n```\n\nNaïve.\n")
        self.assertIn("Naïve.", self.succeed(TOYC, "doc", "-M", "lib", "circle.unit"))
        found = self.succeed(TOYC, "doc", "pushBack")
        self.assertIn("# List\n\n## list\n", found)
        self.assertNotIn("popBack", found)

    def test_faults_are_named(self):
        self.write("Broken.toy", "proc f( {")
        self.write("Lacking.toy", "module Lacking { include module Part; }")
        for arguments, status, message in [(["Lst"], 2, "did you mean 'List'?"),
                                           (["absent.toy"], 2, "'absent.toy' does not exist"),
                                           (["--fast"], 2, "does not apply"),
                                           (["List", "List", "-o", "out"], 2, "two pages"),
                                           (["List", "-o", "Broken.toy"], 1, "cannot make the folder"),
                                           (["Broken"], 1, "Broken.toy:1:9: error:"),
                                           (["Lacking"], 1, "cannot find the module 'Part'")]:
            with self.subTest(arguments):
                done = run(TOYC, "doc", *arguments, cwd=self.folder)
                self.assertEqual((done.returncode, done.stdout), (status, ""))
                self.assertIn(message, done.stderr)

    def test_the_reference_is_current(self):
        self.succeed(TOYC, "doc", "-o", "reference")
        made, kept = ({path.name: path.read_text() for path in (folder / "reference").iterdir()}
                      for folder in (self.folder, ROOT / "docs"))
        stale = sorted(name for name in made.keys() | kept.keys() if made.get(name) != kept.get(name))
        self.assertEqual(stale, [], "run 'build/bin/toyc doc -o docs/reference', and delete pages of no module")
