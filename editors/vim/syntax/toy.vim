if exists('b:current_syntax')
  finish
endif

syntax keyword toyDeclaration class enum implements interface iter module operator proc record union
syntax keyword toyStorage config const export extern forwarding in inline inout out override param private prototype public ref type var
syntax keyword toyStorage atomic borrowed owned shared sync unmanaged
syntax keyword toyInclude as except import include only require use
syntax keyword toyConditional else if otherwise select then when where
syntax keyword toyRepeat coforall do for forall foreach while
syntax keyword toyStatement begin break cobegin continue defer delete label let lifetime local manage on return serial with yield
syntax keyword toyException catch throw throws try
syntax keyword toyOperator align by dmapped new reduce scan zip
syntax keyword toyType bool bytes complex domain imag int locale nothing range real string uint void
syntax keyword toyConstant false here nil noinit super this true

syntax match toyAttribute '@\h[[:alnum:]_.]*'
syntax match toyNumber '\v<\d[0-9_]*(\.\d[0-9_]*)?([eE][-+]?\d+)?i?>'
syntax match toyNumber '\v<0([xX][0-9a-fA-F_]+|[bB][01_]+|[oO][0-7_]+)>'
syntax match toyEscape '\v\\(x\x{1,2}|.)' contained
syntax region toyString start=+"+ end=+"+ oneline contains=toyEscape
syntax region toyString start=+'+ end=+'+ oneline contains=toyEscape
syntax region toyString start=+"""+ end=+"""+
syntax region toyString start=+'''+ end=+'''+
syntax match toyComment '//.*' contains=@Spell
syntax region toyBlockComment start='/\*' end='\*/' contains=toyBlockComment,@Spell

highlight default link toyDeclaration Structure
highlight default link toyStorage StorageClass
highlight default link toyInclude Include
highlight default link toyConditional Conditional
highlight default link toyRepeat Repeat
highlight default link toyStatement Statement
highlight default link toyException Exception
highlight default link toyOperator Operator
highlight default link toyType Type
highlight default link toyConstant Constant
highlight default link toyAttribute PreProc
highlight default link toyNumber Number
highlight default link toyEscape SpecialChar
highlight default link toyString String
highlight default link toyComment Comment
highlight default link toyBlockComment Comment

let b:current_syntax = 'toy'
