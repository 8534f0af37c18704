import pickle
import sys

from fumehood.keeper.keeper import Keeper

Keeper(pickle.load(sys.stdin.buffer)).run()
