; a uniform branch inside a divergent one
define void @k(i32 %x, i32 %n, i1 %flag) {
entry:
  %low = icmp slt i32 %x, %n
  br i1 %low, label %inside, label %end
inside:                                                   ; partial
  br i1 %flag, label %then, label %merge
then:                                                     ; partial
  br label %merge
merge:
  %inner = phi i32 [ 1, %inside ], [ 2, %then ]           ; shape 0 0
  br label %end
end:                                                      ; whole
  %outer = phi i32 [ 0, %entry ], [ %inner, %merge ]      ; shape ? 0
  ret void
}

; a branch on the row parts no neighbours
define void @k(i32 %x, i32 %y) {
entry:
  %top = icmp eq i32 %y, 0
  %next = add i32 %x, 1
  br i1 %top, label %then, label %end
then:
  br label %end
end:
  %column = phi i32 [ %x, %entry ], [ %next, %then ]      ; shape 1 ?
  ret void
}

; a counter is uniform in a divergent loop, and not after it
define void @k(i32 %x) {
entry:
  br label %loop
loop:                                                     ; partial
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]            ; shape 0 0
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %x
  br i1 %more, label %loop, label %end
end:                                                      ; whole
  %last = phi i32 [ %i, %loop ]                           ; shape ? 0
  ret void
}

; a uniform exit of a loop that others have left
define void @k(i32 %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %found = icmp eq i32 %i, %x
  br i1 %found, label %early, label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %late
early:                                                    ; partial
  br label %end
late:                                                     ; partial
  br label %end
end:                                                      ; whole
  %way = phi i32 [ 1, %early ], [ 2, %late ]              ; shape ? 0
  ret void
}

; items go round a loop by different edges
define void @k(i32 %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %one, %left ], [ %two, %right ]  ; shape ? 0
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %end
body:
  %odd = trunc i32 %x to i1
  br i1 %odd, label %left, label %right
left:
  %one = add i32 %i, 1
  br label %loop
right:
  %two = add i32 %i, 2
  br label %loop
end:
  ret void
}

; leaving two loops at once makes both divergent
define void @k(i32 %x, i1 %flag) {
entry:
  br label %outer
outer:                                                    ; partial
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]           ; shape 0 0
  br label %inner
inner:
  %found = icmp eq i32 %i, %x
  br i1 %found, label %end, label %again
again:
  br i1 %flag, label %inner, label %latch
latch:
  %next = add i32 %i, 1
  br label %outer
end:
  %last = phi i32 [ %i, %inner ]                          ; shape ? 0
  ret void
}
