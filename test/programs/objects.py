# SPDX-License-Identifier: BSD-3-Clause
"""mpi4py's usual calls: pickled objects by matched probe, buffers, collectives and a window."""
import random
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
left, right = (rank - 1) % size, (rank + 1) % size


def payload(sender, length):
    return random.Random(sender * 7919 + length).randbytes(length)


for length in 0, 100, 5000, 70000, 3 << 20:
    request = world.isend({"from": rank, "data": payload(rank, length)}, right)
    assert world.recv(source=MPI.ANY_SOURCE) == {"from": left, "data": payload(left, length)}
    request.wait()

    incoming = bytearray(length)
    request = world.Irecv(incoming, left)
    world.Barrier()
    world.Send(payload(rank, length), right)
    request.Wait()
    assert incoming == payload(left, length)

    assert world.bcast(payload(rank, length), root=1) == payload(1, length)

assert world.alltoall([(rank, to) for to in range(size)]) == [(by, rank) for by in range(size)]
assert world.allreduce(rank) == sum(range(size))

cell = array("q", [-1])
window = MPI.Win.Create(cell, comm=world)
own = array("q", [rank])
window.Fence()
window.Put(own, right)
window.Fence()
assert cell[0] == left
window.Free()

print("passed:")
