import subprocess
import sys
from pathlib import Path

import matplotlib.image
import numpy as np

DEMO = Path(__file__).parents[2] / "examples/demo.py"


def test_the_demo_writes_a_picture_that_agrees_with_numpy(device, tmp_path):
    picture = tmp_path / "new folder/demo.png"
    command = [sys.executable, DEMO, "--platform", device.platform.name, "--output", picture]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert ": 0 of 900,000 pixels differ" in result.stdout
    pixels = matplotlib.image.imread(picture)
    assert pixels.shape == (750, 1200, 4)
    assert len(np.unique(pixels[375], axis=0)) > 100
