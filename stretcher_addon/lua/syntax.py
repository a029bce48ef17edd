"""The only place that imports luaparser."""

from typing import Any, TypeAlias

from ..core.errors import StretcherError
from .limits import TOO_LONG, Refusal

Node: TypeAlias = Any


def kind(node: Node) -> str:
    """The node's class by name, so that the evaluator need not import luaparser."""
    return type(node).__name__


class _Listener:
    """Stands in for antlr's own listener, which prints."""

    def syntaxError(self, recognizer: Any, token: Any, line: int, column: int, text: str, error: Any) -> None:
        if token is None:
            near = repr(recognizer.text[:20])
        else:
            near = "its end" if token.type == token.EOF else repr(token.text[:20])
        raise Refusal(line, f"is not valid Lua near {near}. Correct the syntax there.")

    def reportAmbiguity(self, *details: Any) -> None:
        """Lua's grammar is ambiguous where a call may go on, and antlr then takes the longer one, as Lua does."""

    reportAttemptingFullContext = reportContextSensitivity = reportAmbiguity


def parse(text: str) -> Node:
    """The script's outermost block. `luaparser.ast.parse` would print errors and lose their lines."""
    try:
        from antlr4 import CommonTokenStream, InputStream, PredictionMode
        from luaparser.astnodes import Number
        from luaparser.builder import BuilderVisitor
        from luaparser.parser.LuaLexer import LuaLexer
        from luaparser.parser.LuaParser import LuaParser
    except ImportError as error:
        raise StretcherError(
            'Reading Lua needs the luaparser package. Run: pip install "luaparser>=4.2,<5" '
            "or install Stretcher's extension zip, which includes it."
        ) from error

    lexer = LuaLexer(InputStream(text))
    tokens = CommonTokenStream(lexer)
    parser = LuaParser(tokens)
    for recognizer in (lexer, parser):
        recognizer.removeErrorListeners()
        recognizer.addErrorListener(_Listener())
    # Full-context prediction gives the same trees, and needs seconds for one long chain of calls.
    parser._interp.predictionMode = PredictionMode.SLL

    class Builder(BuilderVisitor):  # type: ignore[misc]
        line = 1

        def visit(self, tree: Any) -> Node:
            self.line = tree.start.line if hasattr(tree, "start") else self.line
            return tree.accept(self)

        def visitNumber(self, context: Any) -> Node:
            """luaparser reads numbers as Python's, which fails on some of Lua's."""
            return Number(context.getText())

        def visitFunctioncall_expinvoke(self, context: Any) -> Node:
            """luaparser drops the last call of `(a):b().c()`."""
            node = super().visitFunctioncall_expinvoke(context)
            return self.visit_call_chain(node, context.call()) if kind(node) == "Invoke" else node

    try:
        tree = parser.start_()
    except RecursionError:
        raise Refusal(parser.getCurrentToken().line, TOO_LONG) from None
    builder = Builder(tokens)
    try:
        return builder.visit(tree).body
    except RecursionError:
        raise Refusal(builder.line, TOO_LONG) from None
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise Refusal(builder.line, "has syntax that luaparser cannot read. Write that line another way.") from error
