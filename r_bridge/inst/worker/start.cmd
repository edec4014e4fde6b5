@echo off
rem Usage: start.cmd PYTHON SCRIPT DIRECTORY R_PID
rem Run the worker, and write its exit status to DIRECTORY\status.
%1 -E -u -X utf8 -X faulthandler %2 %3 %4 >"%~3\log" 2>&1
>"%~3\status.part" echo %errorlevel%
ren "%~3\status.part" status
