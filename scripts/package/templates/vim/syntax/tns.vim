" Vim syntax for tns.
if exists('b:current_syntax')
  finish
endif

" A built-in's name may also be a variable's, so it is marked only where it is called.
let s:functions = []
let s:functions += split('@FUNCTIONS@')
execute 'syntax match tnsBuiltin "\<\%(' . join(s:functions, '\|') . '\)\ze("'
unlet s:functions

syntax keyword tnsType @DTYPES@
syntax keyword tnsConditional if else
syntax keyword tnsRepeat for while
syntax keyword tnsStatement break continue return
syntax keyword tnsStatement fn nextgroup=tnsFunction skipwhite
syntax keyword tnsOperator and or not in is
syntax keyword tnsInclude import
syntax keyword tnsBoolean true false True False
syntax keyword tnsConstant none None nan inf pi
syntax match tnsFunction "\K\k*" contained

syntax match tnsNumber "\v%(<\d[0-9_]*%(\.[0-9_]*)?|\k@1<!\.\d[0-9_]*)%([eE][+-]?\d[0-9_]*)?[jJ]?"
syntax match tnsNumber "\v\c<0%(x[0-9a-f_]+|o[0-7_]+|b[01_]+)>"

syntax match tnsEscape "\v\\%(x\x{2}|u\x{4}|U\x{8}|\o{1,3}|.)" contained
syntax region tnsString start=+\z(["']\)+ skip=+\\.+ end=+\z1+ end=+$+ contains=tnsEscape
syntax region tnsString start=+\<f\z(["']\)+ skip=+\\.+ end=+\z1+ end=+$+
      \ contains=tnsEscape,tnsField,tnsBrace
syntax region tnsField matchgroup=tnsEscape start="{" end="}" contained oneline
      \ contains=@tnsExpression,tnsField
syntax match tnsBrace "{{\|}}" contained
syntax cluster tnsExpression contains=tnsBuiltin,tnsType,tnsConditional,tnsOperator,tnsBoolean
syntax cluster tnsExpression add=tnsConstant,tnsNumber,tnsString

syntax keyword tnsTodo TODO FIXME contained
syntax match tnsComment "#.*" contains=tnsTodo,@Spell

for s:group in split('Type Conditional Repeat Statement Operator Include Boolean Constant')
      \ + split('Function Number String Todo Comment')
  execute 'highlight default link tns' . s:group s:group
endfor
unlet s:group
highlight default link tnsBuiltin Function
highlight default link tnsEscape Special
highlight default link tnsBrace Special

let b:current_syntax = 'tns'
