declare <4 x i32> @llvm.umax.v4i32(<4 x i32>, <4 x i32>)
declare i32 @llvm.vector.reduce.xor.v4i32(<4 x i32>)

; arithmetic, shuffles and components chosen at run time
define void @f(ptr %words) {
  %v = load <4 x i32>, ptr %words, align 4
  %turned = shufflevector <4 x i32> %v, <4 x i32> splat (i32 9), <4 x i32> <i32 3, i32 4, i32 1, i32 0>  ; gone
  %most = call <4 x i32> @llvm.umax.v4i32(<4 x i32> %v, <4 x i32> %turned)                               ; gone
  %all = call i32 @llvm.vector.reduce.xor.v4i32(<4 x i32> %most)                                         ; gone
  %index = and i32 %all, 3
  %result = insertelement <4 x i32> %most, i32 %all, i32 %index                                          ; gone
  store <4 x i32> %result, ptr %words, align 4
  ret void
}

; casts that regroup bits
define void @f(ptr %words) {
  %v = load <3 x i32>, ptr %words, align 4
  %halves = bitcast <3 x i32> %v to <6 x i16>         ; gone
  %less = lshr <6 x i16> %halves, splat (i16 1)
  %odd = bitcast <6 x i16> %less to <2 x i48>         ; gone
  %more = add <2 x i48> %odd, splat (i48 99999)
  %bytes = bitcast <2 x i48> %more to <12 x i8>
  %signs = icmp slt <12 x i8> %bytes, zeroinitializer
  %mask = bitcast <12 x i1> %signs to i12             ; gone
  %word = zext i12 %mask to i32
  store i32 %word, ptr %words
  ret void
}

; a struct that is loaded whole and goes round a loop
define void @f(ptr %words) {
entry:
  %first = load { i8, [2 x i32] }, ptr %words, align 4
  br label %loop
loop:
  %s = phi { i8, [2 x i32] } [ %first, %entry ], [ %next, %loop ]  ; gone
  %word = extractvalue { i8, [2 x i32] } %s, 1, 1
  %less = lshr i32 %word, 3
  %next = insertvalue { i8, [2 x i32] } %s, i32 %less, 1, 1        ; gone
  %more = icmp ugt i32 %less, 99
  br i1 %more, label %loop, label %end
end:
  store { i8, [2 x i32] } %next, ptr %words, align 4
  ret void
}
