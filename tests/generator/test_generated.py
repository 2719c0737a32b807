"""A quick batch of generated programs, and the generator's own machinery."""

import unittest

from compare import Comparer, shrink
from program import FAILURES, KINDS, generate
from support import DEVICE, OPEN_MPI, TOYC, in_parallel

#: time-candidates counts no changes. The others bear on results whose last bits may differ between CPU and GPU.
UNREACHED = {"time-candidates", "pair-sines", "cpu-relax-reductions"}


class Generated(unittest.TestCase):
    def test_every_kind_of_section_agrees_with_the_cpu(self):
        batch = [(1, 2, kind.__name__) for kind in KINDS] + [(1, 1, kind.__name__) for kind in FAILURES]
        batch += [(seed, 4, None) for seed in range(4)] + [(3, 1, "butterflies"), (3, 1, "classes")]
        batch += [(2, 2, "rows_again"), (3, 4, "pipeline"), (2, 2, "both_ways")]
        comparer = Comparer(TOYC, DEVICE)
        outcomes = in_parallel(lambda choice: comparer.compare("".join(generate(*choice))), batch)
        for choice, outcome in zip(batch, outcomes, strict=True):
            with self.subTest(choice):
                self.assertEqual(outcome.fault, "", outcome.detail)
        idle = {name for name in outcomes[0].fired if not any(outcome.fired[name] for outcome in outcomes)}
        self.assertLessEqual(idle, UNREACHED, "no generated program tests these passes")

    @unittest.skipUnless(OPEN_MPI, "needs MPI")
    def test_distributed_programs_print_the_same_on_one_node_and_three(self):
        comparer = Comparer(TOYC, DEVICE, nodes=3)
        for outcome in in_parallel(lambda seed: comparer.compare("".join(generate(seed))), [2, 6]):
            self.assertEqual(outcome.fault, "", outcome.detail)

    def test_a_seed_names_one_program(self):
        self.assertEqual(generate(7), generate(7))
        self.assertNotEqual(generate(7), generate(8))

    def test_shrinking_keeps_only_what_shows_the_fault(self):
        sections = ["a;\n", "b;\nif c {\n  d;\n}\non e {\n  f;\n  bug;\n}\n"]
        self.assertEqual(shrink(sections, lambda text: "bug" in text), "on e {\n  bug;\n}\n")
