; an extension vanishes, and a constant comes last
define void @k(ptr %small, ptr %large, i32 %i) {
  %next = add i32 %i, 2
  %wide = zext i32 %next to i64
  %p = getelementptr float, ptr %small, i64 %wide
  %near = load float, ptr %p                        ; becomes \[getelementptr ptr %small %i\] 8\]$
  %q = getelementptr float, ptr %large, i64 %wide
  %far = load float, ptr %q                         ; becomes %q$
  ret void
}

; parts of an offset that are far outside the object
define void @f(ptr %words) {
  %word = load i32, ptr %words
  %low = and i32 %word, 15
  %minus = sub i32 %low, 100
  %huge = zext i32 %minus to i64
  %out = getelementptr i32, ptr %words, i64 %huge
  %back = getelementptr i32, ptr %out, i64 -4294967000
  store i32 1, ptr %back
  %top = or i32 %low, 1073741824
  %lost = shl i32 %top, 2
  %index = sext i32 %lost to i64
  %byte = getelementptr i8, ptr %words, i64 %index
  store i8 2, ptr %byte
  ret void
}

; both extensions of one negative number
define void @f(ptr %words) {
  %word = load i32, ptr %words
  %low = and i32 %word, 15
  %least = xor i32 %low, -2147483648
  %signed = sext i32 %least to i64
  %unsigned = zext i32 %least to i64
  %twice = add i64 %signed, %unsigned
  %byte = getelementptr i8, ptr %words, i64 %twice
  store i8 2, ptr %byte
  ret void
}

; a pointer that walks in steps of two sizes
define void @f(ptr %words) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %words, %entry ], [ %next, %loop ]
  %i = phi i64 [ 0, %entry ], [ %after, %loop ]
  %byte = load i8, ptr %p
  store i8 0, ptr %p
  %odd = trunc i8 %byte to i1
  %short = getelementptr i16, ptr %p, i64 3
  %long = getelementptr i64, ptr %p, i64 %i
  %next = select i1 %odd, ptr %short, ptr %long
  %after = add i64 %i, 1
  %more = icmp ult i64 %after, 20
  br i1 %more, label %loop, label %end
end:
  ret void
}
