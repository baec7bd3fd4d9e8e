; only what no other thread can reach
define void @k(ptr addrspace(1) %global, ptr addrspace(3) %local, i1 %flag) {
  %alone = atomicrmw add ptr addrspace(3) %local, i32 1 seq_cst      ; gone
  %shared = atomicrmw add ptr addrspace(1) %global, i32 1 seq_cst    ; becomes seq_cst
  %near = addrspacecast ptr addrspace(3) %local to ptr addrspace(4)
  %far = addrspacecast ptr addrspace(1) %global to ptr addrspace(4)
  %known = cmpxchg ptr addrspace(4) %near, i32 0, i32 1 seq_cst seq_cst  ; gone
  %either = select i1 %flag, ptr addrspace(4) %near, ptr addrspace(4) %far
  %unknown = atomicrmw xchg ptr addrspace(4) %either, i32 1 seq_cst  ; becomes seq_cst
  ret void
}
