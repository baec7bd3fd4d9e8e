declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; a move that overlaps itself, and a fill of an odd size
define void @f(ptr %words) {
  %next = getelementptr i8, ptr %words, i64 4
  call void @llvm.memmove.p0.p0.i64(ptr %next, ptr %words, i64 24, i1 false)
  %byte = load i8, ptr %words
  %odd = getelementptr i8, ptr %words, i64 101
  call void @llvm.memset.p0.i64(ptr %odd, i8 %byte, i64 6, i1 false)
  ret void
}

; through a private array
define void @f(ptr %words) {
  %own = alloca [100 x i64]
  call void @llvm.memset.p0.i64(ptr %own, i8 171, i64 800, i1 false)
  %later = getelementptr i8, ptr %words, i64 2000
  call void @llvm.memcpy.p0.p0.i64(ptr %own, ptr %later, i64 402, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %words, ptr %own, i64 800, i1 false)
  ret void
}
