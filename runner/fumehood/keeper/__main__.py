import gc
import pickle
import sys

# Importing makes no garbage, and the engine is starting on the same cores.
gc.disable()
from fumehood.keeper.keeper import Keeper  # noqa: E402

keeper = Keeper(pickle.load(sys.stdin.buffer))
gc.freeze()
gc.enable()
keeper.run()
