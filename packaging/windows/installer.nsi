; build_windows.py defines VERSION, TREE, OUT and COMPRESSOR.
Target amd64-unicode
SetCompressor ${COMPRESSOR}
ManifestDPIAware true
RequestExecutionLevel admin

!include LogicLib.nsh
!include MUI2.nsh
!include WinMessages.nsh
!include WinVer.nsh

!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Wallwatch"
!define PYTHON "$INSTDIR\runtime\python.exe"
!define ICON "$INSTDIR\runtime\wallwatch.ico"

Name "Wallwatch"
OutFile "${OUT}"
BrandingText "Wallwatch ${VERSION}"
InstallDir "$PROGRAMFILES64\Wallwatch"
InstallDirRegKey HKLM "${KEY}" InstallLocation

!define MUI_ICON "${TREE}/runtime/wallwatch.ico"
!define MUI_UNICON "${MUI_ICON}"
!define MUI_FINISHPAGE_TEXT "Wallwatch is in the Start menu, and the wallwatch command works in any new terminal."
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Wallwatch will be removed. Your jobs, runs, models and settings stay."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse TEXT
    MessageBox MB_OK|MB_ICONSTOP "${TEXT}" /SD IDOK
    SetErrorLevel 2
    Quit
!macroend

!macro RefuseIfRunning
    ${If} ${FileExists} "$INSTDIR\runtime\python311.dll"
        ; Windows lets nobody write to a DLL that is loaded.
        ClearErrors
        FileOpen $0 "$INSTDIR\runtime\python311.dll" a
        ${If} ${Errors}
            !insertmacro Refuse "Wallwatch is running. Close it, and try again."
        ${EndIf}
        FileClose $0
    ${EndIf}
!macroend

; Removes the program's own files, and nothing else that lies in its folder.
!macro RemoveProgram
    RMDir /r "$INSTDIR\runtime"
    Delete "$INSTDIR\bin\wallwatch.exe"
    Delete "$INSTDIR\bin\wallwatch-gui.exe"
!macroend

!macro ChangePath ACTION
    nsExec::ExecToLog '"${PYTHON}" -I "$INSTDIR\runtime\system_path.py" ${ACTION} "$INSTDIR\bin"'
    Pop $0
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

Section
    SetShellVarContext all
    ${IfNot} ${AtLeastWin10}
        !insertmacro Refuse "Wallwatch needs Windows 10 or later."
    ${EndIf}
    ${If} ${FileExists} "$INSTDIR\runtime\*"
    ${AndIfNot} ${FileExists} "$INSTDIR\uninstall-wallwatch.exe"
        !insertmacro Refuse "$INSTDIR\runtime is not Wallwatch's. Move it, or install elsewhere."
    ${EndIf}
    !insertmacro RefuseIfRunning
    !insertmacro RemoveProgram

    ; First, so that an installation that was cut off can be repeated or removed.
    SetOutPath "$INSTDIR"
    WriteUninstaller "$INSTDIR\uninstall-wallwatch.exe"
    WriteRegStr HKLM "${KEY}" DisplayName "Wallwatch"
    WriteRegStr HKLM "${KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKLM "${KEY}" DisplayIcon "${ICON}"
    WriteRegStr HKLM "${KEY}" InstallLocation "$INSTDIR"
    WriteRegStr HKLM "${KEY}" UninstallString '"$INSTDIR\uninstall-wallwatch.exe"'
    WriteRegStr HKLM "${KEY}" QuietUninstallString '"$INSTDIR\uninstall-wallwatch.exe" /S'
    WriteRegDWORD HKLM "${KEY}" NoModify 1
    WriteRegDWORD HKLM "${KEY}" NoRepair 1

    DetailPrint "Copying files"
    SetDetailsPrint none
    File /r "${TREE}/runtime"
    SetOutPath "$INSTDIR\bin"
    File "${TREE}/wallwatch.exe" "${TREE}/wallwatch-gui.exe"
    SetDetailsPrint both

    SetOutPath "$INSTDIR"
    CreateShortcut "$SMPROGRAMS\Wallwatch.lnk" "$INSTDIR\bin\wallwatch-gui.exe" "" "${ICON}"
    !insertmacro ChangePath add

    ; Analysing one cut compiles the kernels for this processor, so that no user's first start waits for that.
    DetailPrint "Checking the installation"
    System::Call 'kernel32::SetEnvironmentVariable(t "NUMBA_CACHE_DIR", t "$INSTDIR\runtime\kernels")'
    nsExec::ExecToLog /TIMEOUT=180000 '"$INSTDIR\bin\wallwatch.exe" selftest --engine-only'
    Pop $0
    ${If} $0 != 0
        MessageBox MB_OK|MB_ICONEXCLAMATION "Wallwatch is installed, but its check failed. Run 'wallwatch selftest' in a terminal to learn more." /SD IDOK
    ${EndIf}
SectionEnd

Section Uninstall
    SetShellVarContext all
    !insertmacro RefuseIfRunning
    !insertmacro ChangePath remove
    !insertmacro RemoveProgram
    Delete "$SMPROGRAMS\Wallwatch.lnk"
    Delete "$INSTDIR\uninstall-wallwatch.exe"
    RMDir "$INSTDIR\bin"
    RMDir "$INSTDIR"
    DeleteRegKey HKLM "${KEY}"
SectionEnd
