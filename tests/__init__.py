from testbed import Plates

# Whatever the machine's cores, so that the tests meet what workers do to each other.
Plates.workers = 2
