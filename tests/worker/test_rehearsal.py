import subprocess
import sys

# In a process of its own, where no other test has called a kernel.
SCRIPT = """
import sys
from numba.core.dispatcher import Dispatcher
from engine.estimation.posterior import Posterior
from engine.monitor import Monitor
from engine.worker.rehearsal import rehearse
from tests.short_cut import short_cut

def compiled():
    ours = [module for name, module in sys.modules.items() if name.startswith("engine.")]
    kernels = [each for module in ours for each in vars(module).values() if isinstance(each, Dispatcher)]
    return {(kernel.__name__, str(signature)) for kernel in kernels for signature in kernel.signatures}

cut, posterior = short_cut(), Posterior.load(None, compute="cpu")
monitor = Monitor(cut.job, rate_hz=cut.rate_hz, posterior=posterior, clip_level=1.0)
rehearse(posterior)
before = compiled()
monitor.feed(cut.signal)
print(sorted(compiled() - before))
"""


def test_after_the_rehearsal_a_cut_has_nothing_left_to_compile():
    assert subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True).stdout == "[]\n"
