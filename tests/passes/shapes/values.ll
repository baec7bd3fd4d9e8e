; sums and products
define void @k(i32 %x, i32 %y, i32 %n) {
  %sum = add i32 %x, %n                  ; shape 1 0
  %row = mul i32 %y, 100                 ; shape 0 100
  %flat = sub i32 %row, %sum             ; shape -1 100
  %none = add i32 %flat, %x              ; shape 0 100
  %rows = mul i32 %y, %n                 ; shape 0 ?
  %shifted = shl i32 %x, 3               ; shape 8 0
  %joined = or disjoint i32 %shifted, 1  ; shape 8 0
  %ored = or i32 %x, 1                   ; shape ? 0
  %flipped = xor i32 %x, -1              ; shape -1 0
  %square = mul i32 %x, %x               ; shape ? 0
  ret void
}

; a stride is modular, so it survives truncation and not extension
define void @k(i32 %x, i32 %n) {
  %sum = add i32 %x, %n
  %byte = trunc i32 %sum to i8           ; shape 1 0
  %wrapped = zext i8 %byte to i32        ; shape ? 0
  %may_wrap = sext i32 %sum to i64       ; shape ? 0
  %id = zext i32 %x to i64               ; shape 1 0
  %high = shl i32 %x, 8
  %lost = trunc i32 %high to i8          ; shape 0 0
  ret void
}

; addresses and memory
define void @k(i64 %x, i64 %y, ptr %p) {
  %cell = getelementptr [10 x { i32, float }], ptr %p, i64 %y, i64 %x, i32 1  ; shape 8 80
  %own = load float, ptr %cell                                                ; shape ? ?
  %row = getelementptr i32, ptr %p, i64 %y
  %of_row = load i32, ptr %row                                                ; shape 0 ?
  %shared = load i32, ptr %p                                                  ; shape 0 0
  %polled = load volatile i32, ptr %p                                         ; shape ? ?
  %ticket = atomicrmw add ptr %p, i32 1 monotonic                             ; shape ? ?
  ret void
}

; choices
define void @k(i32 %x, i32 %n, i1 %flag) {
  %next = add i32 %x, 1
  %either = select i1 %flag, i32 %x, i32 %next  ; shape 1 0
  %unlike = select i1 %flag, i32 %x, i32 %n     ; shape ? 0
  %low = icmp slt i32 %x, %n
  %mixed = select i1 %low, i32 %x, i32 %next    ; shape ? 0
  ret void
}
