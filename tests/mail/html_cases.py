# ruff: noqa: E501
"""Pages in which a reader sees every word SEEN and no word UNSEEN. Chromium confirms each."""

import re

STYLES_THAT_HIDE = """
display:none | color:red; DISPLAY : None !important | display:/**/none | d\\69splay:n\\6f ne
display:&#110;one | display:none!important;display:block | display:none;display:nonsense
display:none;dis/**/play:block | content:';';display:none | --a:none;display:var(--a)
display:var(--missing, none) | visibility:hidden | visibility:collapse | content-visibility:hidden
opacity:0.0 | opacity:.01 | opacity:1% | opacity:-1 | opacity:1e-3 | filter:opacity(0)
font-size:0 | font-size: 1px | font-size:2px | font-size:.05pc | font-size:1pt | font:0/0 a
font:bold 1px Arial | font-size:calc(10px - 9px) | font-size:0.1mm | font-size:0vw
color:white | color:#fff | color:#FEFEFE | color:#ffff | color:#0000 | color:#00000005 | color:snow
color:rgb(255,255,255) | color:rgb(100% 100% 99%) | color:rgba(0,0,0,0) | color:rgb(0 0 0 / 2%)
color:hsl(0,0%,100%) | color:hsl(.5turn 50% 99%) | color:hwb(0 100% 0%) | color:oklch(1 0 0)
color:lab(100 0 0) | color:color(srgb 1 1 1) | color:transparent | color:Canvas
color:#fff;color:nonsense | -webkit-text-fill-color:transparent | background:#000
color:#123456;background-color:rgb(18,52,86) | color:red;background:hsl(0 100% 50%) none
color:navy;background-color:currentColor | color:#808080;background:rgba(0,0,0,.5)
height:0;overflow:hidden | max-height:0;overflow:hidden | width:0;overflow:clip
width:1px;height:1px;overflow:hidden | height:0;overflow-y:auto
position:absolute;left:-9999px | position:relative;top:-999em | position:fixed;right:200vw
position:absolute;inset:-9999px auto auto 0 | margin-left:-9999px | margin:0 0 0 -9999px
text-indent:-9999px | position:absolute;clip:rect(0,0,0,0) | position:absolute;clip:rect(1px 1px 1px 1px)
clip-path:inset(50%) | clip-path:circle(0) | clip-path:polygon(0 0,0 0,0 0) | transform:scale(0)
transform:translateX(-9999px) | transform:matrix(0,0,0,0,0,0) | scale:0 | translate:-9999px | zoom:.01
"""
STYLES_THAT_SHOW = """
display:none;display:block | display:block!important;display:none | display:none none
/*display:none*/ | content:'a;display:none;' | x:url(a;display:none;) | x:(;display:none;)
display:none !unimportant | display:none;all:initial | display:var(--missing) | mso-hide:all
visibility:hidden;visibility:visible | font-size:0.9em;opacity:0.8 | font-size:0;font:12px Arial
font:0 | font-size:-1px | font-size:calc(1px + 1em) | color:#fff;background:#036 | color:#ccc
color:#fff;color:#000 | color:#ffffg | color:#fff;background:linear-gradient(#000,#333)
color:#fff;text-shadow:0 0 2px #000 | color:transparent;background:red;background-clip:text
height:0 | max-height:0 | overflow:hidden | height:0;overflow:hidden;display:inline
height:0;min-height:40px;overflow:hidden | height:0;padding-bottom:50%;overflow:hidden
left:-9999px | position:relative;left:-2px | clip:rect(0,0,0,0)
transform:scale(0);display:inline | clip-path:inset(0) | transform:scale(.9) translate(2px)
"""
SHEETS = """
.a{display:none} | #b{display:none} | div.a#b{display:none} | *.a.c{display:none}
body>div>.a{display:none} | html div .a{display:none} | p+.a{display:none} | p~div{display:none}
[title]{display:none} | [title="x y-z"]{display:none} | [title~=x]{display:none}
[title^='x ']{display:none} | [title$=z]{display:none} | [title*=y]{display:none}
i,.a,b{display:none} | .\\61{display:none} | .a/**/.c{display:none} | .d\\:e{display:none}
div div:not(.z,p){display:none} | :is(.z,.a){display:none} | :where(.a){display:none}
div>:nth-child(2){display:none} | div>:nth-child(2n){display:none} | div>:last-child{display:none}
div div:first-of-type{display:none} | :root .a{display:none} | div div{display:none}p{color:red}
p{display:none}p{display:block}.a{display:none} | #b{display:none}.a.c{display:block}
.a{display:none!important}#b{display:block} | .a{display:none}.a:hover{display:block}
div{color:#fff}p{color:#000} | div{font-size:0}p{font-size:1rem} | div{visibility:hidden}p{visibility:visible}
body{background:#000}p{color:#fff} | :root{--w:#fff}.a{color:var(--w)} | p{--w:#fff}.a{opacity:0}
@media screen{.a{display:none}} | @media (min-width:1px){@media all{.a{display:none}}}
@media not print{.a{display:none}} | @media (width>=10px){.a{display:none}}
@media print{p{display:none}}.a{display:none} | @media (max-width:9px){p{display:none}}.a{opacity:0}
@media (max-width:600px){p{display:none;visibility:hidden}}.a{display:none} | @layer x{.a{display:none}}
.a{display:none}@layer x{#b{display:block}} | .a{display:none}@media (max-width:600px){.a{display:none}}
@import 'x';@font-face{font-family:a}.a{display:none} | <!-- .a{display:none} --> | .a{display:none
/* p{display:none} */.a{display:none} | p::before{display:none}.a{display:none}
p,:nonsense{display:none}.a{display:none} | p,{display:none}.a{display:none}
.a{display:none}}p{display:none} | .a{content:'}';display:none} | body>p,p+p{display:none}.a{display:none}
"""
PAGES = """
<div hidden>UNSEEN</div>SEEN | <div hidden style=display:block>SEEN | <img style='display:none'>SEEN
<font color=#FFFFFF>UNSEEN</font>SEEN | <font color=ffffff>UNSEEN</font><font color=fff>SEEN
<body bgcolor=black>UNSEEN <font color=white>SEEN | <body text=white>UNSEEN <a href=x>SEEN
<font color=white>SEEN</font><body bgcolor=navy> | <div bgcolor=black><font color=white>UNSEEN
<table><td bgcolor=#003366><a style='color:#fff'>SEEN
<div style='font-size:0px'>UNSEEN<div style='font-size:14px'>SEEN | <p style=font-size:0><font size=2>SEEN
<div style=font-size:0><table><td>SEEN | <!doctype html><div style=font-size:0><table><td>UNSEEN
<p style=font-size:1>UNSEEN | <!DOCTYPE html><p style=font-size:2>SEEN
<style>.A{display:none}</style><p class=a>UNSEEN | <!doctype html><style>.A{display:none}</style><p class=a>SEEN
<p class=a>UNSEEN<p>SEEN<style>.a{display:none}</style> | <style>.a{display:none}</style><p class=&#97;>UNSEEN
<style media=print>p{display:none}</style><p>SEEN | <style type=text/x>p{display:none}</style><p>SEEN
<template><style>p{display:none}</style></template><p>SEEN | <!--<style>p{display:none}</style>--><p>SEEN
<svg><style>p{display:none}</style></svg><p>UNSEEN | <style>p{display:none}</style><p style=display:block>SEEN
<p style=color:red style=display:none>SEEN | <p style=display:none style=color:red>UNSEEN
<div style=height:0;overflow:hidden>UNSEEN<p style=position:absolute>SEEN
<div style=position:relative;left:-9999px>UNSEEN<p style=position:relative;left:9999px>SEEN
<div style=text-indent:-9999px>UNSEEN<br>SEEN | <table><td style=height:0;overflow:hidden>SEEN
<template>UNSEEN</div><p>UNSEEN</template>SEEN | <table><td><template></td>UNSEEN</template>SEEN
<details><summary>SEEN</summary>UNSEEN<p>UNSEEN</details> | <details open>SEEN | <dialog>UNSEEN</dialog>SEEN
<video>UNSEEN</video><datalist>UNSEEN</datalist>SEEN | <noscript>SEEN</noscript>
<noembed><!--</noembed>SEEN | <noframes><!--</noframes>SEEN | <iframe><p hidden>UNSEEN</iframe>SEEN
<title><!--</title>SEEN | <xmp><!-- SEEN </xmp> | <plaintext></plaintext><p hidden> SEEN
<textarea><!--</textarea>SEEN | <script><!--<script></script>UNSEEN</script>SEEN | <style></styles>UNSEEN</style>SEEN
<svg><style/></svg>SEEN | <svg><desc>UNSEEN</desc>UNSEEN<text y=20>SEEN</text></svg> | <svg><g><p>SEEN
<svg><text y=20><![CDATA[SEEN]]></text></svg> | <div hidden/>UNSEEN | <p\x01 hidden>UNSEEN</p>UNSEEN
<p hidden>UNSEEN<div>SEEN | <p hidden><span>UNSEEN<p>SEEN | <p hidden><button><p>UNSEEN
<p hidden><table><td>UNSEEN | <!doctype html><p hidden><table><td>SEEN | <h1 hidden>UNSEEN</h2>SEEN
<h1 hidden>UNSEEN<h2>SEEN | <li hidden><div>UNSEEN<li>SEEN | <li hidden><ul><li>UNSEEN | <dt hidden>UNSEEN<dd>SEEN
<a hidden>UNSEEN<a>SEEN | <button hidden>UNSEEN<button>SEEN | <form></form><form hidden>UNSEEN</form>SEEN
<form><form hidden>SEEN | <form hidden><div></form>UNSEEN</div>SEEN | <tr hidden>SEEN | <head hidden>SEEN
<table hidden>SEEN<tr><td>UNSEEN | <table hidden><div>SEEN</div> | <table hidden><table><td>SEEN
<table><tr hidden><td><b>UNSEEN<tr><td>SEEN | <table><td hidden><div>UNSEEN<td>SEEN
<div hidden><table><td></div>UNSEEN</table></div>SEEN | <span hidden><div></span>UNSEEN
<div hidden></body></html>UNSEEN | <p><font color=white>UNSEEN<p>UNSEEN</font> SEEN
<div><b hidden></div>UNSEEN</b>SEEN | <b hidden><p>UNSEEN</b>SEEN | <b><i hidden></b>UNSEEN</i>SEEN
<table><td><b hidden>UNSEEN</table>SEEN | <b><span hidden><p>SEEN</b>
<p><b hidden></p><table><td>SEEN</table>UNSEEN | <div hidden><span></div>SEEN
<p style=position:absolute;top:9000px>SEEN | <template><body hidden></template>SEEN
"""


def marked(text):
    return set(re.findall("(?:UN)?SEEN", text))


def _listed(text):
    return [case for line in text.strip().split("\n") for case in line.split(" | ")]


CASES = [
    *(f'<div style="{style}">UNSEEN</div>' for style in _listed(STYLES_THAT_HIDE)),
    *(f'<div style="{style}">SEEN</div>' for style in _listed(STYLES_THAT_SHOW)),
    *(
        f"<style>{sheet}</style><div><p>SEEN</p><div class='a c d:e' id=b title='x y-z'>UNSEEN"
        for sheet in _listed(SHEETS)
    ),
    *_listed(PAGES),
]
