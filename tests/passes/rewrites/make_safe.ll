; division
define void @k(i32 %a, i32 %b) {
  %unsigned = udiv i32 %a, %b   ; becomes %a \[select i32 \[icmp eq i1 %b 0\] 1 %b\]
  %signed = srem i32 %a, %b     ; becomes %a -2147483648.*%b -1
  %by_seven = sdiv i32 %a, 7    ; becomes %a 7$
  %negated = sdiv i32 %a, -1    ; becomes select
  ret void
}

; promises that kernels break
define void @k(i32 %a, float %r, ptr %p) {
  %hash = mul nsw i32 %a, 1103515245                  ; becomes ^mul i32
  %counter = add nsw i32 %a, 1                        ; becomes nsw
  %before = getelementptr inbounds i32, ptr %p, i64 -1  ; becomes ^getelementptr ptr
  %sum = fadd fast float %r, %r                       ; becomes ^fadd float
  %unset = xor i32 %a, undef                          ; becomes %a 0$
  %whole = fptosi float %r to i32
  %use = add i32 %whole, %a                           ; becomes \[freeze i32 %whole\]
  ret void
}
