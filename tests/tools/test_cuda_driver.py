"""What a program says when the NVIDIA driver is old, broken or has no GPU. Each test builds its own driver."""

from support import TOYC, FolderTest, run

DRIVER = """
#include <cstring>
static int init(unsigned) { return STATUS; }
static int errorString(int, const char** text) { *text = "system has unsupported driver"; return 0; }
extern "C" int cuDriverGetVersion(int* version) { *version = VERSION; return 0; }
extern "C" int cuGetProcAddress_v2(const char* name, void** address, int, unsigned long, void*) {
  *address = std::strcmp(name, "cuGetErrorString") == 0 ? (void*)errorString : (void*)init;
  return 0;
}
"""
NO_DEVICE = 100
DRIVER_MISMATCH = 803


class DriverTest(FolderTest):
    def devices_with(self, version, status, device="auto"):
        self.write("driver.cpp", DRIVER)
        self.succeed("c++", "-shared", "-fPIC", f"-DVERSION={version}", f"-DSTATUS={status}", "driver.cpp", "-o",
                     "libcuda.so.1")
        done = run(TOYC, "devices", env={"LD_LIBRARY_PATH": str(self.folder), "TOY_DEVICE": device})
        if "without the CUDA Toolkit" in done.stderr:
            self.skipTest("built without CUDA")
        return done

    def test_old_driver_is_an_error(self):
        done = self.devices_with(11080, 0)
        self.assertEqual(done.returncode, 1)
        self.assertIn("too old: it supports CUDA 11.8, and 12.0 is needed", done.stderr)

    def test_broken_driver_is_an_error(self):
        done = self.devices_with(12040, DRIVER_MISMATCH)
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot start the NVIDIA driver: system has unsupported driver", done.stderr)

    def test_no_gpu_falls_back_unless_cuda_is_asked_for(self):
        done = self.devices_with(12040, NO_DEVICE)
        self.assertIn("GPU 0: emulated", done.stdout)
        self.assertEqual(done.stderr, "note: no NVIDIA GPU is visible; using the emulated device\n")
        self.assertEqual(self.devices_with(12040, NO_DEVICE, "cuda").returncode, 1)
